#include "sql/lake.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <chrono>
#include <duckdb/common/string_util.hpp>
#include <future>

namespace calve::sql {
namespace {

using arrow::Result;
using arrow::internal::AsciiEqualsCaseInsensitive;

constexpr size_t kListingsAtOnce = 16;
constexpr std::chrono::seconds kPatienceForLogin{5};
constexpr std::chrono::seconds kPatienceForWords{1};

Namespace Below(Namespace parent, const std::string& level) {
  parent.push_back(level);
  return parent;
}

}  // namespace

std::string Lake::SchemaName(const Namespace& levels) {
  return duckdb::StringUtil::Join(duckdb::vector<std::string>(levels.begin(), levels.end()), ".");
}

Result<Catalog> Lake::LogIn() {
  const std::scoped_lock lock(login_mutex_);
  if (!catalog_) {
    ARROW_ASSIGN_OR_RAISE(catalog_, Catalog::Open(runtime_, storage_));
  }
  is_logged_in_ = true;
  return *catalog_;
}

bool Lake::CanBeListed(const std::string& database) {
  if (is_logged_in_) return true;
  const std::optional<arrow::Status> login =
      login_.Get(kPatienceForLogin, [lake = shared_from_this()] { return lake->LogIn().status(); });
  if (is_logged_in_) return true;
  if (storage_.on_notice && !has_told_of_login_.exchange(true)) {
    storage_.on_notice("listings leave out the catalog " + database + ": " +
                       (login ? login->message() : "it has not answered"));
  }
  return false;
}

std::vector<std::string> Lake::Words() {
  using Names = std::vector<std::string>;
  const auto list = [lake = shared_from_this()] {
    Names words;
    for (const std::string& schema : lake->Schemas().ValueOr(Names())) {
      const Names tables = lake->AskForTables(schema).ValueOr(Names());
      words.push_back(schema);
      words.insert(words.end(), tables.begin(), tables.end());
    }
    return words;
  };
  return words_.Get(kPatienceForWords, list).value_or(Names());
}

std::optional<Namespace> Lake::Recall(const std::string& schema) {
  const std::scoped_lock lock(mutex_);
  const auto known = meanings_.find(schema);
  return known == meanings_.end() ? std::nullopt : std::optional(known->second);
}

void Lake::Remember(const std::string& schema, const Namespace& levels) {
  const std::scoped_lock lock(mutex_);
  meanings_[schema] = levels;
}

Result<std::optional<Namespace>> Lake::Find(const std::string& schema, const Namespace& parent) {
  ARROW_ASSIGN_OR_RAISE(const Catalog catalog, LogIn());
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> children, catalog.Namespaces(parent));
  const auto name_of = [&](const std::string& child) { return SchemaName(Below(parent, child)); };
  // The very spelling comes first.
  std::ranges::stable_partition(
      children, [&](const std::string& child) { return schema.starts_with(name_of(child)); });
  for (const std::string& child : children) {
    const std::string name = name_of(child);
    if (AsciiEqualsCaseInsensitive(name, schema)) {
      Remember(schema, Below(parent, child));
      return Below(parent, child);
    }
    if (!AsciiEqualsCaseInsensitive(name + '.', schema.substr(0, name.size() + 1))) continue;
    ARROW_ASSIGN_OR_RAISE(auto found, Find(schema, Below(parent, child)));
    if (found) return found;
  }
  return std::nullopt;
}

Result<std::optional<std::string>> Lake::FindSchema(const std::string& schema) {
  std::optional<Namespace> levels = Recall(schema);
  if (!levels) {
    ARROW_ASSIGN_OR_RAISE(levels, Find(schema, {}));
  }
  if (!levels) return std::nullopt;
  Remember(SchemaName(*levels), *levels);
  return SchemaName(*levels);
}

Result<std::vector<std::string>> Lake::Schemas() {
  ARROW_ASSIGN_OR_RAISE(const Catalog catalog, LogIn());
  std::vector<Namespace> all = {{}};
  std::vector<std::future<Result<std::vector<std::string>>>> listings;
  std::vector<std::string> names;
  for (size_t i = 0; i < all.size(); ++i) {
    while (listings.size() < std::min(all.size(), i + kListingsAtOnce)) {
      listings.push_back(std::async(std::launch::async, [&catalog, parent = all[listings.size()]] {
        return catalog.Namespaces(parent);
      }));
    }
    const auto children = listings[i].get();
    // A login may see a namespace, and not what is in it.
    if (i == 0) ARROW_RETURN_NOT_OK(children.status());
    if (!children.ok()) continue;
    for (const std::string& child : *children) {
      all.push_back(Below(all[i], child));
      names.push_back(SchemaName(all.back()));
      Remember(names.back(), all.back());
    }
  }
  return names;
}

Result<std::vector<std::string>> Lake::AskForTables(const std::string& schema) {
  ARROW_ASSIGN_OR_RAISE(const Catalog catalog, LogIn());
  return catalog.Tables(Recall(schema).value_or(Namespace{schema}));
}

Result<std::vector<std::string>> Lake::TablesIn(const std::string& schema) {
  ARROW_RETURN_NOT_OK(LogIn());
  auto tables = AskForTables(schema);
  if (Catalog::IsAccessDenied(tables.status())) {
    if (storage_.on_notice) {
      storage_.on_notice("the listing leaves out " + schema + ": " + tables.status().message());
    }
    return std::vector<std::string>();
  }
  return Catalog::IsNotFound(tables.status()) ? std::vector<std::string>() : tables;
}

Result<Table> Lake::OpenTable(const Namespace& levels, const std::string& table) {
  ARROW_ASSIGN_OR_RAISE(const Catalog catalog, LogIn());
  const std::string schema = SchemaName(levels);
  Result<Table> as_spelled = catalog.OpenTable(Recall(schema).value_or(levels), table);
  if (!Catalog::IsNotFound(as_spelled.status())) return as_spelled;
  const std::optional<Namespace> meant = Find(schema, {}).ValueOr(std::nullopt);
  if (!meant) return as_spelled;
  std::vector<std::string> tables = catalog.Tables(*meant).ValueOr(std::vector<std::string>());
  std::erase_if(tables, [&](const auto& name) { return !AsciiEqualsCaseInsensitive(name, table); });
  if (std::ranges::count(tables, table) > 0) return catalog.OpenTable(*meant, table);
  if (tables.size() < 2) return tables.empty() ? as_spelled : catalog.OpenTable(*meant, tables[0]);
  return arrow::Status::Invalid(schema, ".", table, " could be ", tables[0], " or ", tables[1],
                                "; write one of those");
}

}  // namespace calve::sql

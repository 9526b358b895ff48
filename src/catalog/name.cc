#include "catalog/name.h"

#include <memory>
#include <utility>

namespace calve::catalog {
namespace {

// Front ends know every kind of absence by this ending.
constexpr std::string_view kAbsentName = "calve::catalog::NotFound";

class AbsentName final : public arrow::StatusDetail {
 public:
  const char* type_id() const override { return kAbsentName.data(); }
  std::string ToString() const override { return type_id(); }
};

}  // namespace

Status NotInCatalog(std::string message) {
  return {arrow::StatusCode::IOError, std::move(message), std::make_shared<AbsentName>()};
}

bool IsNotInCatalog(const Status& status) {
  return status.detail() && status.detail()->type_id() == kAbsentName;
}

Result<Namespace> ParseNamespace(std::string_view text) {
  if (text.empty()) return Namespace();
  Namespace levels(1);
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (quoted && text.substr(at).starts_with("\"\"")) {
      levels.back() += text[at++];
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (text[at] == '.' && !quoted) {
      if (levels.back().empty()) break;
      levels.emplace_back();
    } else {
      levels.back() += text[at];
    }
  }
  if (quoted) return Status::Invalid("the name ", text, " has a quote that is not closed");
  if (levels.back().empty()) return Status::Invalid("the name ", text, " has an empty part");
  return levels;
}

Result<TableName> ParseTableName(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(Namespace levels, ParseNamespace(text));
  if (levels.size() < 2) {
    return Status::Invalid("'", text, "' has no namespace; write namespace.table");
  }
  std::string name = std::move(levels.back());
  levels.pop_back();
  return TableName{std::move(levels), std::move(name)};
}

std::string FormatNamespace(const Namespace& levels) {
  std::string text;
  for (const std::string& level : levels) {
    if (!text.empty()) text += '.';
    const bool plain = level.find_first_of("./\"") == std::string::npos;
    if (!plain) text += '"';
    for (const char c : level) text.append(c == '"' ? 2 : 1, c);
    if (!plain) text += '"';
  }
  return text;
}

std::string TableName::ToString() const {
  Namespace parts = levels;
  parts.push_back(name);
  return FormatNamespace(parts);
}

}  // namespace calve::catalog

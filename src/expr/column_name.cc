#include "expr/column_name.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "expr/lexer.h"
#include "expr/parse.h"

namespace calve::expr {
namespace {

using format::Field;

// An index costs about as much as this many passes over the fields.
constexpr int64_t kSearchesBeforeIndex = 16;

std::string IndexKey(std::string_view name) { return AsciiLower(name.substr(0, name.find('.'))); }

struct Nearest {
  const Field* field = nullptr;
  size_t distance = 0;
};

// A nested field also competes by its own name, for those who forget the struct above it.
void FindNearest(const std::vector<Field>& fields, const std::string& prefix,
                 std::string_view wanted, Nearest& nearest) {
  constexpr size_t kComparedBytes = 100;
  wanted = wanted.substr(0, kComparedBytes);
  for (const Field& field : fields) {
    const std::string own = AsciiLower(field.name).substr(0, kComparedBytes);
    const std::string full = (prefix + own).substr(0, kComparedBytes);
    const size_t distance = std::min(EditDistance(wanted, full), EditDistance(wanted, own) + 1);
    if (nearest.field == nullptr || distance < nearest.distance) nearest = {&field, distance};
    FindNearest(field.type->fields, full + ".", wanted, nearest);
  }
}

Status UnknownColumn(const std::string& name, const format::Schema& schema) {
  Nearest nearest;
  FindNearest(schema.fields(), "", AsciiLower(name), nearest);
  if (nearest.field == nullptr || nearest.distance > std::max<size_t>(name.size() / 2, 1)) {
    return Status::Invalid("no column named '", name, "'");
  }
  return Status::Invalid("no column named '", name, "'; did you mean ",
                         QuotedName(nearest.field->id, schema), "?");
}

// Quotes count only around a whole part; anything else is part of a name.
std::vector<std::string> SplitName(std::string_view name) {
  std::vector<std::string> parts;
  for (;;) {
    std::string part;
    std::string_view rest = name;
    if (!name.starts_with('"') || !TakeQuoted(rest, part) || !(rest.empty() || rest[0] == '.')) {
      part = name.substr(0, name.find('.'));
      rest = name.substr(part.size());
    }
    parts.push_back(std::move(part));
    if (rest.empty()) return parts;
    name = rest.substr(1);
  }
}

}  // namespace

struct ColumnNames::Match {
  const Field* field;
  // How many names on the way to it differ in letter case.
  int case_differences;
};

// Finds the fields whose names, joined by dots, are `name` but for letter case.
void ColumnNames::Collect(const std::vector<Field>& fields, std::string_view name, int differences,
                          std::vector<Match>& matches) {
  const auto consider = [&](const Field& field) {
    const size_t length = field.name.size();
    if (length > name.size() || (length < name.size() && name[length] != '.')) return;
    const bool exact = name.starts_with(field.name);
    if (!exact && AsciiLower(name.substr(0, length)) != AsciiLower(field.name)) return;
    const int so_far = differences + (exact ? 0 : 1);
    if (length == name.size()) {
      matches.push_back({&field, so_far});
    } else {
      Collect(field.type->fields, name.substr(length + 1), so_far, matches);
    }
  };
  if (++searches_ <= kSearchesBeforeIndex) {
    std::ranges::for_each(fields, consider);
    return;
  }
  Index& index = indexes_[&fields];
  if (index.empty()) {
    for (const Field& field : fields) index[IndexKey(field.name)].push_back(&field);
  }
  const auto found = index.find(IndexKey(name));
  if (found == index.end()) return;
  for (const Field* field : found->second) consider(*field);
}

Result<const Field*> ColumnNames::ResolvePath(std::span<const std::string> parts) {
  std::string name = parts.front();
  for (const std::string& part : parts.subspan(1)) name.append(".").append(part);
  std::vector<Match> matches;
  Collect(schema_.fields(), name, 0, matches);
  if (matches.empty()) return UnknownColumn(name, schema_);
  if (matches.size() == 1) return matches.front().field;

  // Exact case decides first, and then whether the dots divide the name where the user did.
  const auto rank = [&](const Match& match) {
    const bool same_parts = std::ranges::equal(schema_.PathTo(match.field->id), parts,
                                               [](const Field* field, const std::string& part) {
                                                 return field->name.size() == part.size();
                                               });
    return std::tuple(match.case_differences > 0, !same_parts, match.case_differences);
  };
  std::ranges::stable_sort(matches, {}, rank);
  if (rank(matches[0]) != rank(matches[1])) return matches[0].field;
  return Status::Invalid("the name '", name, "' is ambiguous; write ",
                         QuotedName(matches[0].field->id, schema_), " or ",
                         QuotedName(matches[1].field->id, schema_));
}

Result<const Field*> ResolveColumn(std::string_view name, const format::Schema& schema) {
  return ColumnNames(schema).Resolve(name);
}

Result<const Field*> ColumnNames::Resolve(std::string_view name) {
  return ResolvePath(SplitName(name));
}

std::optional<VariantPath> ColumnNames::FindVariantPath(std::string_view name) {
  return FindVariantPath(SplitName(name));
}

std::optional<VariantPath> ColumnNames::FindVariantPath(std::span<const std::string> parts) {
  // Asked first, since a failure to resolve searches for the nearest name.
  const auto exists = [&](const std::string& name) {
    std::vector<Match> matches;
    Collect(schema_.fields(), name, 0, matches);
    return !matches.empty();
  };
  std::string name = parts.front();
  const bool is_dotted = name.find('.') != std::string::npos && !exists(name);
  std::vector<std::string> all = is_dotted ? SplitName(name) : std::vector{name};
  all.insert(all.end(), parts.begin() + 1, parts.end());
  name = all.front();
  for (auto key = all.begin() + 1; key != all.end(); name.append(".").append(*key++)) {
    const Field* field = exists(name) ? ResolvePath({all.begin(), key}).ValueOr(nullptr) : nullptr;
    if (field == nullptr || field->type->id != format::TypeId::kVariant) continue;
    const Result<Term> term = TermFor(*field, schema_);
    if (term.ok()) return VariantPath{*term, {key, all.end()}};
  }
  return std::nullopt;
}

std::vector<const Field*> ColumnNames::FieldsNamed(std::string_view name) {
  std::vector<Match> matches;
  Collect(schema_.fields(), name, 0, matches);
  std::vector<const Field*> fields;
  for (const Match& match : matches) {
    if (match.case_differences == 0) fields.push_back(match.field);
  }
  return fields;
}

std::string QuotedPart(const std::string& name) {
  return IsWord(name) && !IsReservedWord(name) ? name : Quote(name, '"');
}

std::string QuotedName(int32_t field_id, const format::Schema& schema) {
  std::string text;
  for (const Field* field : schema.PathTo(field_id)) {
    if (!text.empty()) text += '.';
    text += QuotedPart(field->name);
  }
  return text;
}

bool IsReservedWord(std::string_view word) {
  static constexpr std::string_view kWords[] = {
      "and",  "or",   "not",  "in",    "is",           "between",
      "like", "null", "true", "false", "current_date", "current_timestamp"};
  return std::ranges::find(kWords, AsciiLower(word)) != std::end(kWords);
}

Result<Term> TermFor(const Field& field, const format::Schema& schema) {
  for (const Field* above : schema.PathTo(field.id)) {
    if (above->id != field.id && above->type->id != format::TypeId::kStruct) {
      return Status::NotImplemented("cannot filter on ", QuotedName(field.id, schema),
                                    ", which is inside a list or a map");
    }
  }
  return Term{field.id, field.type};
}

}  // namespace calve::expr

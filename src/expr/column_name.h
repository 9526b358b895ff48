#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/status.h"
#include "expr/expr.h"

namespace calve::expr {

/// What a variant holds under some keys; with none, the variant's own value.
struct VariantPath {
  Term variant;
  std::vector<std::string> keys;
};

/// Finds a schema's fields by name. It indexes them once it has been asked a few times, so many
/// names cost no more than one each. The schema must outlive it. Not thread-safe.
class ColumnNames {
 public:
  explicit ColumnNames(const format::Schema& schema) : schema_(schema) {}

  const format::Schema& schema() const { return schema_; }

  /// As `ResolveColumn`.
  Result<const format::Field*> Resolve(std::string_view name);
  /// The same, for a name that has been taken apart.
  Result<const format::Field*> ResolvePath(std::span<const std::string> parts);
  /// Nothing unless the name goes on past that of a variant which only structs enclose.
  std::optional<VariantPath> FindVariantPath(std::string_view name);
  std::optional<VariantPath> FindVariantPath(std::span<const std::string> parts);
  /// Every field whose full name is exactly this. Dots within names can make that more than one.
  std::vector<const format::Field*> FieldsNamed(std::string_view name);

 private:
  struct Match;
  /// By the start of the name up to any dot, in lower case.
  using Index = std::unordered_map<std::string, std::vector<const format::Field*>>;

  void Collect(const std::vector<format::Field>& fields, std::string_view name, int differences,
               std::vector<Match>& matches);

  const format::Schema& schema_;
  int64_t searches_ = 0;
  std::unordered_map<const std::vector<format::Field>*, Index> indexes_;
};

/// The full name as filter text spells it, with quotes where they are needed.
std::string QuotedName(int32_t field_id, const format::Schema& schema);
/// The same for one part of a name.
std::string QuotedPart(const std::string& name);

/// Whether this word, in any case, can name a column only in quotes.
bool IsReservedWord(std::string_view word);

/// Fails where a list or a map encloses the field.
Result<Term> TermFor(const format::Field& field, const format::Schema& schema);

}  // namespace calve::expr

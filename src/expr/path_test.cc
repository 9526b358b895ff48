#include "expr/path_test.h"

#include <algorithm>
#include <optional>

namespace calve::expr {
namespace {

// The spec's normalised JSON path. Nothing where a key would need an escape.
std::optional<std::string> NormalisedPath(const std::vector<std::string>& keys) {
  const auto needs_escape = [](char c) {
    return c == '\'' || c == '\\' || static_cast<uint8_t>(c) < ' ';
  };
  std::string path = "$";
  for (const std::string& key : keys) {
    if (std::ranges::any_of(key, needs_escape)) return std::nullopt;
    path.append("['").append(key).append("']");
  }
  return path;
}

// A manifest's limit of a variant is its metadata, followed by an object that has a limit by path.
Result<std::optional<format::VariantMember>> LimitAt(std::string_view limits,
                                                     const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto metadata, format::VariantMetadata::Parse(limits));
  ARROW_ASSIGN_OR_RAISE(const auto object,
                        format::VariantValue::Parse(limits.substr(metadata.bytes().size())));
  return object.Field(metadata, path);
}

}  // namespace

ExprPtr PathTest::For(const Term& column) const {
  const std::scoped_lock lock(mutex_);
  ExprPtr& filter = by_column_[{column.field_id, column.type->id, column.type->scale}];
  if (!filter) filter = parts_.for_type(column);
  return filter;
}

bool PathTest::MayHold(const Bounds& bounds) const {
  // The limits of a path may be those of the elements of its arrays.
  if (bounds.variant_lower.empty() || parts_.passes_arrays) return true;
  const std::optional<std::string> path = NormalisedPath(parts_.keys);
  if (!path) return true;
  const auto lower = LimitAt(bounds.variant_lower, *path).ValueOr(std::nullopt);
  const auto upper = LimitAt(bounds.variant_upper, *path).ValueOr(std::nullopt);
  if (!lower || !upper) return true;
  const format::TypePtr type = lower->value.table_type();
  const format::TypePtr upper_type = upper->value.table_type();
  // Java orders uuids in its own way, and has cut the upper limits of binary values down.
  if (!type || !upper_type || *type != *upper_type || type->id == format::TypeId::kUuid ||
      type->id == format::TypeId::kBinary) {
    return true;
  }
  const auto of_path = [&](const Term&) {
    return Bounds{.lower = lower->value.literal(), .upper = upper->value.literal()};
  };
  return Simplify(For({.type = type}), of_path)->op != Op::kFalse;
}

}  // namespace calve::expr

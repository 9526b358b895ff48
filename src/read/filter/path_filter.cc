#include "read/filter/path_filter.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "read/columns/byte_values.h"
#include "read/columns/variant_arrays.h"

namespace calve::read {
namespace {

using format::VariantType;
using format::VariantValue;

Result<std::optional<VariantValue>> ValueAt(const arrow::ArrayData& variants, int64_t row,
                                            const std::vector<std::string>& keys) {
  row += variants.offset;
  ARROW_ASSIGN_OR_RAISE(const auto metadata,
                        format::VariantMetadata::Parse(BinaryAt(*variants.child_data[0], row)));
  ARROW_ASSIGN_OR_RAISE(auto value, VariantValue::Parse(BinaryAt(*variants.child_data[1], row)));
  for (const std::string& key : keys) {
    ARROW_ASSIGN_OR_RAISE(const auto field, value.Field(metadata, key));
    if (!field) return std::nullopt;
    value = field->value;
  }
  return value;
}

// Together, since a test may cost much for each call.
Status KeepPassingStrings(const expr::PathTest& test, std::span<const std::string_view> strings,
                          RowMask keep) {
  const auto string_at = [&](int64_t row) { return std::optional(strings[row]); };
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr column,
                        MakeBytes(arrow::utf8(), {std::ssize(strings)}, string_at));
  FilterRows(
      *test.For({.type = format::Primitive(format::TypeId::kString)}),
      [&](int32_t) -> const arrow::ArrayData& { return *column; }, keep);
  return Status::OK();
}

}  // namespace

Status KeepPassingPaths(const expr::PathTest& test, const arrow::ArrayData& variants,
                        RowMask keep) {
  std::vector<std::string_view> strings(keep.size());
  std::vector<uint8_t> kept_strings(keep.size());
  std::map<std::pair<VariantType, int>, expr::ExprPtr> by_type;
  for (size_t row = 0; row < keep.size(); ++row) {
    if (std::exchange(keep[row], 0) == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const auto value,
                          ValueAt(variants, static_cast<int64_t>(row), test.keys()));
    if (!value || value->type() == VariantType::kNull) continue;
    const VariantType type = value->type();
    if (type == VariantType::kString) {
      strings[row] = value->payload();
      kept_strings[row] = 1;
    } else if (type == VariantType::kArray || type == VariantType::kObject) {
      keep[row] = test.PassesAny(type) ? 1 : 0;
    } else {
      expr::ExprPtr& filter = by_type[{type, value->is_decimal() ? value->scale() : 0}];
      if (!filter) filter = test.For({.type = value->table_type()});
      keep[row] = expr::Holds(*filter, value->literal()) ? 1 : 0;
    }
  }
  if (!AnyKept(kept_strings)) return Status::OK();
  ARROW_RETURN_NOT_OK(KeepPassingStrings(test, strings, kept_strings));
  for (size_t row = 0; row < keep.size(); ++row) keep[row] |= kept_strings[row];
  return Status::OK();
}

}  // namespace calve::read

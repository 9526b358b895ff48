#include "read/columns/variant_arrays.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <vector>

namespace calve::read {
namespace {

int BytesToHold(size_t number) {
  return std::max(1, (static_cast<int>(std::bit_width(number)) + 7) / 8);
}

class VariantCutter {
 public:
  // False, with nothing written, where the value has none of the paths.
  Result<bool> Put(const format::VariantMetadata& metadata, const format::VariantValue& value,
                   const KeyTree& wanted, size_t depth, std::string& out) {
    if (wanted.is_whole) {
      out += value.bytes();
      return true;
    }
    if (depth == levels_.size()) levels_.emplace_back();
    auto& [members, values] = levels_[depth];
    members.clear();
    values.clear();
    for (const KeyTree& child : wanted.children) {
      ARROW_ASSIGN_OR_RAISE(const auto field, value.Field(metadata, child.key));
      if (!field) continue;
      const size_t offset = values.size();
      ARROW_ASSIGN_OR_RAISE(const bool has, Put(metadata, field->value, child, depth + 1, values));
      if (has) members.push_back({child.key, field->key_id, offset});
    }
    if (!members.empty()) PutContainer(format::VariantType::kObject, members, values, out);
    return !members.empty();
  }

 private:
  struct Level {
    std::vector<Member> members;
    std::string values;
  };

  // They keep their memory from row to row.
  std::deque<Level> levels_;
};

Result<ArrayPtr> CutValues(const arrow::ArrayData& variants, const KeyTree& wanted) {
  VariantCutter cutter;
  std::string values;
  std::vector<int32_t> offsets(variants.offset + variants.length + 1);
  for (int64_t row = variants.offset; row < variants.offset + variants.length; ++row) {
    // A required variant is blank under a null struct.
    const std::string_view keys = BinaryAt(*variants.child_data[0], row);
    if (variants.IsValid(row - variants.offset) && !keys.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto metadata, format::VariantMetadata::Parse(keys));
      ARROW_ASSIGN_OR_RAISE(const auto value,
                            format::VariantValue::Parse(BinaryAt(*variants.child_data[1], row)));
      ARROW_ASSIGN_OR_RAISE(const bool has, cutter.Put(metadata, value, wanted, 0, values));
      if (!has) PutContainer(format::VariantType::kObject, {}, {}, values);
    }
    if (values.size() > INT32_MAX) return ColumnTooLarge();
    offsets[row + 1] = static_cast<int32_t>(values.size());
  }
  return MakeLeaf(arrow::binary(), {variants.offset + variants.length},
                  {arrow::Buffer::FromVector(std::move(offsets)),
                   arrow::Buffer::FromString(std::move(values))});
}

}  // namespace

void PutContainer(format::VariantType container, std::span<const Member> members,
                  std::string_view values, std::string& out) {
  constexpr int kObjectTag = 2;
  constexpr int kArrayTag = 3;
  const bool is_object = container == format::VariantType::kObject;
  const bool is_large = members.size() > UINT8_MAX;
  const int offset_width = BytesToHold(values.size());
  int id_width = 1;
  for (const Member& member : members) id_width = std::max(id_width, BytesToHold(member.key_id));
  const int flags = is_object ? (is_large ? 16 : 0) | (id_width - 1) << 2 : is_large ? 4 : 0;
  out +=
      static_cast<char>((flags | (offset_width - 1)) << 2 | (is_object ? kObjectTag : kArrayTag));
  PutNumber(out, members.size(), is_large ? 4 : 1);
  if (is_object) {
    for (const Member& member : members) PutNumber(out, member.key_id, id_width);
  }
  for (const Member& member : members) PutNumber(out, member.offset, offset_width);
  PutNumber(out, values.size(), offset_width);
  out += values;
}

Result<ArrayPtr> CutVariants(const ArrayPtr& array, std::span<const size_t> route,
                             const KeyTree& wanted) {
  ArrayPtr cut = array->Copy();
  if (route.empty()) {
    ARROW_ASSIGN_OR_RAISE(cut->child_data[1], CutValues(*array, wanted));
  } else {
    ArrayPtr& child = cut->child_data[route.front()];
    ARROW_ASSIGN_OR_RAISE(child, CutVariants(child, route.subspan(1), wanted));
  }
  return cut;
}

}  // namespace calve::read

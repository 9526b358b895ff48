#pragma once

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "read/columns/arrays.h"

namespace calve::read {

/// A string, binary or fixed array. `value_of(slot)` gives an optional view: nothing for a blank.
template <typename ValueOf>
Result<ArrayPtr> MakeBytes(const ArrowTypePtr& type, const Validity& validity,
                           const ValueOf& value_of) {
  if (const int64_t width = type->byte_width(); width >= 0) {
    ARROW_ASSIGN_OR_RAISE(auto data, AllocateBlanks(validity.length, width));
    for (int64_t slot = 0; slot < validity.length; ++slot) {
      const std::optional<std::string_view> value = value_of(slot);
      if (!value) continue;
      if (std::ssize(*value) != width) {
        return Status::Invalid("a value of ", value->size(), " bytes is no fixed[", width, "]");
      }
      std::ranges::copy(*value, data->mutable_data_as<char>() + slot * width);
    }
    return MakeLeaf(type, validity, {std::move(data)});
  }
  std::vector<int32_t> offsets(validity.length + 1);
  for (int64_t slot = 0; slot < validity.length; ++slot) {
    const size_t size = value_of(slot).value_or("").size();
    if (size > static_cast<size_t>(INT32_MAX - offsets[slot])) return ColumnTooLarge();
    offsets[slot + 1] = offsets[slot] + static_cast<int32_t>(size);
  }
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> data, arrow::AllocateBuffer(offsets.back()));
  for (int64_t slot = 0; slot < validity.length; ++slot) {
    std::ranges::copy(value_of(slot).value_or(""), data->mutable_data_as<char>() + offsets[slot]);
  }
  return MakeLeaf(type, validity, {arrow::Buffer::FromVector(std::move(offsets)), std::move(data)});
}

}  // namespace calve::read

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "format/variant.h"
#include "read/columns/arrays.h"
#include "read/columns/key_tree.h"

// Writes variant values, and arrays of them.
namespace calve::read {

inline std::string_view BinaryAt(const arrow::ArrayData& array, int64_t row) {
  const auto* offsets = array.GetValues<int32_t>(1);
  return {array.GetValues<char>(2, offsets[row]),
          static_cast<size_t>(offsets[row + 1] - offsets[row])};
}

/// The low `width` bytes.
inline void PutNumber(std::string& out, size_t number, int width) {
  out.append(reinterpret_cast<const char*>(&number), width);
}

/// A field of an object that is being written, or an element of an array.
struct Member {
  std::string_view key;
  uint32_t key_id;
  size_t offset;
};

/// `container` is kObject or kArray. `members` are in the order of their keys; their values lie in
/// `values` in any order.
void PutContainer(format::VariantType container, std::span<const Member> members,
                  std::string_view values, std::string& out);

/// The array with a variant inside it cut down: each value becomes an object that has only those of
/// the paths that it had. `route` has the place of each struct's child on the way to the variant.
Result<ArrayPtr> CutVariants(const ArrayPtr& array, std::span<const size_t> route,
                             const KeyTree& wanted);

}  // namespace calve::read

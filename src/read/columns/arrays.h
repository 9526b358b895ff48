#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "read/columns/selection.h"

// Puts arrays together and takes them apart, the same way for every file format.
namespace calve::read {

using ArrayPtr = std::shared_ptr<arrow::ArrayData>;
using ArrowTypePtr = std::shared_ptr<arrow::DataType>;

/// Which of `length` slots hold a value.
struct Validity {
  /// From one byte for each slot, zero for null.
  static Result<Validity> FromBytes(std::span<const uint8_t> valid);

  int64_t length = 0;
  int64_t null_count = 0;
  /// Null where `null_count` is zero.
  std::shared_ptr<arrow::Buffer> bitmap;
};

/// One bit for each byte, set where the byte is not zero.
Result<std::shared_ptr<arrow::Buffer>> PackBits(std::span<const uint8_t> bytes);

/// Zeros for `count` values. Arrow gives a null `fixed` its full width, so a large buffer takes
/// memory only where it is written to.
Result<std::shared_ptr<arrow::Buffer>> AllocateBlanks(int64_t count, int64_t width);
/// The capacity error for more than 2 GiB in one array.
Status ColumnTooLarge();

/// A primitive array from its values, and for a string or binary first its offsets.
ArrayPtr MakeLeaf(ArrowTypePtr type, const Validity& validity,
                  std::vector<std::shared_ptr<arrow::Buffer>> buffers);
/// Each of these fails where the parts' lengths disagree, as they can in a damaged file.
Result<ArrayPtr> MakeStruct(ArrowTypePtr type, const Validity& validity,
                            std::vector<ArrayPtr> children);
/// A list from its elements, or a map from its keys and values. `offsets` has one more than the
/// length, and starts at zero.
Result<ArrayPtr> MakeRepeated(ArrowTypePtr type, const Validity& validity,
                              std::vector<int32_t> offsets, std::vector<ArrayPtr> children);

/// The wanted rows of an array that has `selection.total` of them.
Result<ArrayPtr> Select(const ArrayPtr& array, const Selection& selection);

/// The array `depth` levels down a chain of first children, null wherever a struct above it is.
Result<ArrayPtr> Flatten(ArrayPtr array, int depth);

/// The same buffers under a type that differs only in names, nullability, metadata and extensions.
ArrayPtr Relabel(const ArrayPtr& array, const ArrowTypePtr& type);

/// Whether this is a dictionary or a narrow decimal, which a column that allows it may come as.
bool IsCompact(const arrow::DataType& type);

/// The memory that an array holds on to.
int64_t BytesHeld(const arrow::ArrayData& array);

}  // namespace calve::read

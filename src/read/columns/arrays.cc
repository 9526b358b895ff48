#include "read/columns/arrays.h"

#include <arrow/array/array_nested.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/memory_pool.h>
#include <arrow/util/bitmap_ops.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace calve::read {
namespace {

Status CheckLengths(const std::vector<ArrayPtr>& arrays, int64_t length) {
  if (std::ranges::all_of(arrays, [&](const ArrayPtr& array) { return array->length == length; })) {
    return Status::OK();
  }
  return Status::Invalid("the parts of a nested column differ in length: the file is damaged");
}

class MappedBuffer final : public arrow::MutableBuffer {
 public:
  using MutableBuffer::MutableBuffer;
  ~MappedBuffer() override { munmap(mutable_data(), size()); }
};

}  // namespace

Result<std::shared_ptr<arrow::Buffer>> AllocateBlanks(int64_t count, int64_t width) {
  constexpr int64_t kLeastMapped = 1 << 20;
  const int64_t size = count * width;
  if (size > INT32_MAX) return ColumnTooLarge();
  if (size < kLeastMapped) {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size));
    std::fill_n(buffer->mutable_data(), size, 0);
    return buffer;
  }
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return Status::OutOfMemory("out of memory for ", size, " bytes");
  return std::make_shared<MappedBuffer>(static_cast<uint8_t*>(data), size);
}

Status ColumnTooLarge() {
  return Status::CapacityError("a row or a batch holds more than the limit of 2 GiB in one column");
}

Result<std::shared_ptr<arrow::Buffer>> PackBits(std::span<const uint8_t> bytes) {
  // Arrow's default pool would set megabytes aside for each thread that makes a bitmap.
  ARROW_ASSIGN_OR_RAISE(
      std::shared_ptr<arrow::Buffer> bits,
      arrow::AllocateBuffer((std::ssize(bytes) + 7) / 8, arrow::system_memory_pool()));
  // Sets the top bit of each byte that is not zero; the product then gathers those eight bits.
  const auto pack = [](uint64_t word) {
    constexpr uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
    const uint64_t tops = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;
    return static_cast<uint8_t>(tops * 0x0002040810204081 >> 56);
  };
  uint8_t* out = bits->mutable_data();
  for (size_t at = 0; at < bytes.size(); at += 8) {
    uint64_t word = 0;
    if (bytes.size() - at >= 8) {
      std::memcpy(&word, bytes.data() + at, 8);
    } else {
      std::memcpy(&word, bytes.data() + at, bytes.size() - at);
    }
    *out++ = pack(word);
  }
  return bits;
}

Result<Validity> Validity::FromBytes(std::span<const uint8_t> valid) {
  Validity validity{std::ssize(valid)};
  ARROW_ASSIGN_OR_RAISE(validity.bitmap, PackBits(valid));
  validity.null_count =
      validity.length - arrow::internal::CountSetBits(validity.bitmap->data(), 0, validity.length);
  if (validity.null_count == 0) validity.bitmap.reset();
  return validity;
}

ArrayPtr MakeLeaf(ArrowTypePtr type, const Validity& validity,
                  std::vector<std::shared_ptr<arrow::Buffer>> buffers) {
  buffers.insert(buffers.begin(), validity.bitmap);
  return arrow::ArrayData::Make(std::move(type), validity.length, std::move(buffers),
                                validity.null_count);
}

Result<ArrayPtr> MakeStruct(ArrowTypePtr type, const Validity& validity,
                            std::vector<ArrayPtr> children) {
  ARROW_RETURN_NOT_OK(CheckLengths(children, validity.length));
  return arrow::ArrayData::Make(std::move(type), validity.length, {validity.bitmap},
                                std::move(children), validity.null_count);
}

Result<ArrayPtr> MakeRepeated(ArrowTypePtr type, const Validity& validity,
                              std::vector<int32_t> offsets, std::vector<ArrayPtr> children) {
  const int64_t elements = offsets.back();
  ARROW_RETURN_NOT_OK(CheckLengths(children, elements));
  if (type->id() == arrow::Type::MAP) {
    if (children[0]->GetNullCount() > 0) return Status::Invalid("a map has a null key");
    ARROW_ASSIGN_OR_RAISE(ArrayPtr entries,
                          MakeStruct(type->field(0)->type(), {elements}, std::move(children)));
    children = {std::move(entries)};
  }
  return arrow::ArrayData::Make(std::move(type), validity.length,
                                {validity.bitmap, arrow::Buffer::FromVector(std::move(offsets))},
                                std::move(children), validity.null_count);
}

Result<ArrayPtr> Select(const ArrayPtr& array, const Selection& selection) {
  if (selection.is_all()) return array;
  if (selection.count == 0) return array->Slice(0, 0);
  const ArrayPtr indices =
      arrow::ArrayData::Make(arrow::uint32(), selection.count,
                             {nullptr, arrow::Buffer::Wrap(selection.picks, selection.count)}, 0);
  ARROW_ASSIGN_OR_RAISE(
      const arrow::Datum taken,
      arrow::compute::Take(array, indices, arrow::compute::TakeOptions::NoBoundsCheck()));
  return taken.array();
}

Result<ArrayPtr> Flatten(ArrayPtr array, int depth) {
  for (int level = 0; level < depth; ++level) {
    if (array->child_data[0]->type->id() == arrow::Type::NA) {
      return array->child_data[0]->Slice(array->offset, array->length);
    }
    ARROW_ASSIGN_OR_RAISE(const auto child, arrow::StructArray(array).GetFlattenedField(0));
    array = child->data();
  }
  return array;
}

ArrayPtr Relabel(const ArrayPtr& array, const ArrowTypePtr& type) {
  ArrayPtr copy = array->Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i) {
    copy->child_data[i] = Relabel(copy->child_data[i], type->field(i)->type());
  }
  return copy;
}

bool IsCompact(const arrow::DataType& type) {
  return type.id() == arrow::Type::DICTIONARY || type.id() == arrow::Type::DECIMAL32 ||
         type.id() == arrow::Type::DECIMAL64;
}

int64_t BytesHeld(const arrow::ArrayData& array) {
  int64_t bytes = 0;
  for (const auto& buffer : array.buffers) bytes += buffer ? buffer->capacity() : 0;
  for (const auto& child : array.child_data) bytes += BytesHeld(*child);
  return bytes;
}

}  // namespace calve::read

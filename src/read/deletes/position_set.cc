#include "read/deletes/position_set.h"

#include <libdeflate.h>
#include <roaring/roaring64.h>

#include <array>
#include <new>

#include "base/bytes.h"

namespace calve::read {
namespace {

using namespace roaring::api;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";
// The big-endian length before the magic bytes, and the checksum after the bitmap.
constexpr size_t kWordSize = 4;
// What a set costs beyond its serialised form.
constexpr int64_t kSetOverhead = 512;

uint32_t BigEndianAt(std::string_view bytes, size_t offset) {
  return __builtin_bswap32(LoadAs<uint32_t>(bytes.data() + offset));
}

}  // namespace

PositionSet::PositionSet(Bitmap* bitmap) : bitmap_(bitmap, roaring64_bitmap_free) {
  if (!bitmap_) throw std::bad_alloc();
}

PositionSet::PositionSet() : PositionSet(roaring64_bitmap_create()) {}

Result<PositionSet> PositionSet::FromDeletionVector(std::string_view blob) {
  if (blob.size() < 2 * kWordSize + kVectorMagic.size() ||
      BigEndianAt(blob, 0) != blob.size() - 2 * kWordSize ||
      !blob.substr(kWordSize).starts_with(kVectorMagic)) {
    return Status::Invalid("no deletion vector lies at the recorded offset and size");
  }
  const std::string_view body = blob.substr(kWordSize, blob.size() - 2 * kWordSize);
  if (libdeflate_crc32(0, body.data(), body.size()) != BigEndianAt(blob, blob.size() - kWordSize)) {
    return Status::Invalid("a deletion vector fails its checksum: the file is damaged");
  }
  const std::string_view stored = body.substr(kVectorMagic.size());
  if (Bitmap* bitmap = roaring64_bitmap_portable_deserialize_safe(stored.data(), stored.size())) {
    PositionSet set(bitmap);
    const char* reason = nullptr;
    if (roaring64_bitmap_internal_validate(bitmap, &reason)) return set;
  }
  return Status::Invalid("a deletion vector's bitmap is damaged");
}

void PositionSet::Add(std::span<const uint64_t> positions) {
  roaring64_bitmap_add_many(bitmap_.get(), positions.size(), positions.data());
}

void PositionSet::Add(const PositionSet& other) {
  roaring64_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
}

int64_t PositionSet::CountIn(RowSpan rows) const {
  return static_cast<int64_t>(
      roaring64_bitmap_range_cardinality(bitmap_.get(), rows.first, rows.end()));
}

int64_t PositionSet::size() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()));
}

int64_t PositionSet::bytes() const {
  return kSetOverhead +
         static_cast<int64_t>(roaring64_bitmap_portable_size_in_bytes(bitmap_.get()));
}

bool PositionSet::Overlaps(RowSpan rows) const {
  return roaring64_bitmap_intersect_with_range(bitmap_.get(), rows.first, rows.end());
}

bool PositionSet::Covers(RowSpan rows) const {
  // In CRoaring 4.7.0, roaring64_bitmap_contains_range takes a later container for a missing one.
  return CountIn(rows) == rows.count;
}

int64_t PositionSet::Apply(int64_t first_row, std::span<uint8_t> keep) const {
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> iterator(
      roaring64_iterator_create(bitmap_.get()), roaring64_iterator_free);
  if (!iterator) throw std::bad_alloc();
  roaring64_iterator_move_equalorlarger(iterator.get(), first_row);
  int64_t removed = 0;
  std::array<uint64_t, 256> positions;
  while (const uint64_t count =
             roaring64_iterator_read(iterator.get(), positions.data(), positions.size())) {
    for (const uint64_t position : std::span(positions.data(), count)) {
      const uint64_t row = position - first_row;
      if (row >= keep.size()) return removed;
      removed += keep[row];
      keep[row] = 0;
    }
  }
  return removed;
}

}  // namespace calve::read

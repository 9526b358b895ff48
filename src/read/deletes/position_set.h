#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/status.h"
#include "read/columns/selection.h"

namespace roaring::api {
struct roaring64_bitmap_s;
}

namespace calve::read {

/// The deleted row positions of one data file. Once filled, it may be read from any thread.
class PositionSet {
 public:
  PositionSet();
  /// Reads a `deletion-vector-v1` blob, and checks its length and checksum.
  static Result<PositionSet> FromDeletionVector(std::string_view blob);

  void Add(std::span<const uint64_t> positions);
  void Add(const PositionSet& other);

  int64_t size() const;
  int64_t CountIn(RowSpan rows) const;
  int64_t bytes() const;
  bool Overlaps(RowSpan rows) const;
  bool Covers(RowSpan rows) const;
  /// `keep` has a 0 or a 1 for each row from `first_row` on. Clears those of deleted rows, and
  /// gives how many of them were still set.
  int64_t Apply(int64_t first_row, std::span<uint8_t> keep) const;

 private:
  using Bitmap = roaring::api::roaring64_bitmap_s;
  explicit PositionSet(Bitmap* bitmap);

  std::unique_ptr<Bitmap, void (*)(Bitmap*)> bitmap_;
};

}  // namespace calve::read

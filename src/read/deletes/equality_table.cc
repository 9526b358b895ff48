#include "read/deletes/equality_table.h"

#include <memory>
#include <mutex>

namespace calve::read {
namespace {

// How many keys ahead memory is asked for.
constexpr size_t kPrefetchDistance = 16;
// Odd, and so far that callers in turn start at maps well apart.
constexpr size_t kStride = 13;

}  // namespace

bool EqualityTable::Add(KeyArrays keys, std::span<const uint8_t> keep, Rank rank, Room room) {
  KeyRows rows(keys);
  const uint64_t* const hashes = rows.hashes().data();
  const KeyRows::Groups groups = rows.Group(kMaps, keep);
  const size_t first = calls_++ * kStride;
  for (size_t turn = 0; turn < kMaps && bytes_ <= room.most_bytes; ++turn) {
    const size_t index = (first + turn) % kMaps;
    const std::span<const uint32_t> own = groups[index];
    if (own.empty()) continue;
    KeyMap& map = maps_[index];
    const std::unique_lock lock(mutexes_[index]);
    const std::array before{map.size(), map.stored_bytes(), map.bytes()};
    map.Reserve(std::ssize(own), room.expected_keys / int64_t{kMaps});
    for (size_t i = 0; i < own.size() + kPrefetchDistance; ++i) {
      if (i < own.size()) {
        map.PrefetchSlot(hashes[own[i]]);
        map.PrefetchSieve(hashes[own[i]]);
      }
      if (i >= kPrefetchDistance) map.Raise(rows.At(own[i - kPrefetchDistance]), rank);
    }
    size_ += map.size() - before[0];
    stored_bytes_ += map.stored_bytes() - before[1];
    bytes_ += map.bytes() - before[2];
  }
  return bytes_ <= room.most_bytes;
}

int64_t EqualityTable::Apply(KeyArrays keys, Rank data_rank, std::span<uint8_t> keep) const {
  KeyRows rows(keys);
  const uint64_t* const hashes = rows.hashes().data();
  const auto suspects = std::make_unique_for_overwrite<uint32_t[]>(keep.size());
  std::array<std::shared_lock<std::shared_mutex>, kMaps> locks;
  for (size_t i = 0; i < kMaps; ++i) locks[i] = std::shared_lock(mutexes_[i]);
  const auto map_of = [&](uint32_t row) -> const KeyMap& { return maps_[hashes[row] % kMaps]; };

  size_t count = 0;
  for (uint32_t row = 0; row < keep.size(); ++row) {
    if (const uint32_t far = row + 2 * kPrefetchDistance; far < keep.size()) {
      map_of(far).PrefetchSieve(hashes[far]);
    }
    suspects[count] = row;
    count += keep[row] & static_cast<uint8_t>(map_of(row).MayHave(hashes[row]));
  }
  int64_t removed = 0;
  for (size_t i = 0; i < count; ++i) {
    if (const size_t far = i + 2 * kPrefetchDistance; far < count) {
      map_of(suspects[far]).PrefetchSlot(hashes[suspects[far]]);
    }
    if (const size_t near = i + kPrefetchDistance; near < count && rows.has_bytes()) {
      map_of(suspects[near]).PrefetchBytes(hashes[suspects[near]]);
    }
    const uint32_t row = suspects[i];
    const bool is_deleted = map_of(row).RankOf(rows.At(row)) > data_rank;
    keep[row] = is_deleted ? 0 : 1;
    removed += is_deleted ? 1 : 0;
  }
  return removed;
}

}  // namespace calve::read

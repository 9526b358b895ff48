#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace calve::runtime {

/// Blocks of memory, packed tightly into huge pages. A page that holds no block goes back to the
/// kernel, unless it is allowed to stay. Sizes are multiples of 64, up to `kLargestBlock`. Not
/// thread-safe.
class BlockHeap {
 public:
  static constexpr int64_t kPageBytes = 2 << 20;
  static constexpr int64_t kLargestBlock = 32 << 20;

  BlockHeap() = default;
  BlockHeap(const BlockHeap&) = delete;
  BlockHeap& operator=(const BlockHeap&) = delete;
  ~BlockHeap();

  /// Null where the kernel has no memory.
  uint8_t* Take(int64_t size);
  /// Takes the bytes at this place, if they are free and follow a block.
  bool TakeAt(uint8_t* start, int64_t size);
  /// A block, or the end of one.
  void Give(uint8_t* start, int64_t size);

  /// Lets so many bytes of empty pages stay. The largest allowance holds: their sum would grow with
  /// the number of scans, past any memory limit.
  void AllowIdle(int64_t bytes) { allowances_.insert(bytes); }
  /// Takes back one that was given.
  void EndAllowance(int64_t bytes);
  int64_t idle_bytes() const { return std::ssize(idle_) * kPageBytes; }

 private:
  struct Arena {
    /// What is mapped, which is more so that pages can be aligned.
    void* mapping = nullptr;
    /// The bytes in use of each page.
    std::vector<int64_t> used;
    int64_t pages_touched = 0;
  };

  bool AddArena();
  void AddHole(uint8_t* start, int64_t size);
  int64_t RemoveHole(uint8_t* start);
  void Count(uint8_t* start, int64_t size, int sign);
  void ReleaseIdle();

  // All by their first byte. No two arenas touch, so neither do their holes.
  std::map<uint8_t*, Arena> arenas_;
  std::map<uint8_t*, int64_t> holes_;
  std::set<std::pair<int64_t, uint8_t*>> holes_by_size_;
  // Pages that are empty, and still resident.
  std::set<uint8_t*> idle_;
  std::multiset<int64_t> allowances_{0};
};

}  // namespace calve::runtime

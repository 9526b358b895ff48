#include "runtime/block_heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace calve::runtime {
namespace {

constexpr int64_t kPagesInArena = 32;
constexpr int64_t kArenaBytes = kPagesInArena * BlockHeap::kPageBytes;
constexpr int64_t kMappedBytes = kArenaBytes + BlockHeap::kPageBytes;

}  // namespace

BlockHeap::~BlockHeap() {
  for (const auto& [start, arena] : arenas_) munmap(arena.mapping, kMappedBytes);
}

// The smallest hole that fits, so that large ones stay whole and their pages can go.
uint8_t* BlockHeap::Take(int64_t size) {
  auto hole = holes_by_size_.lower_bound({size, nullptr});
  if (hole == holes_by_size_.end()) {
    if (!AddArena()) return nullptr;
    hole = holes_by_size_.lower_bound({size, nullptr});
  }
  uint8_t* const start = hole->second;
  TakeAt(start, size);
  return start;
}

bool BlockHeap::TakeAt(uint8_t* start, int64_t size) {
  const auto hole = holes_.find(start);
  if (hole == holes_.end() || hole->second < size) return false;
  if (const int64_t rest = RemoveHole(start) - size; rest > 0) AddHole(start + size, rest);
  Count(start, size, 1);
  return true;
}

void BlockHeap::Give(uint8_t* start, int64_t size) {
  Count(start, size, -1);
  if (holes_.contains(start + size)) size += RemoveHole(start + size);
  if (const auto after = holes_.lower_bound(start); after != holes_.begin()) {
    const auto [before, length] = *std::prev(after);
    if (before + length == start) size += RemoveHole(start = before);
  }
  AddHole(start, size);
  ReleaseIdle();
}

void BlockHeap::EndAllowance(int64_t bytes) {
  allowances_.erase(allowances_.find(bytes));
  ReleaseIdle();
}

bool BlockHeap::AddArena() {
  void* const mapping =
      mmap(nullptr, kMappedBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return false;
  void* start = mapping;
  size_t room = kMappedBytes;
  std::align(kPageBytes, kArenaBytes, start, room);
#ifdef MADV_HUGEPAGE
  madvise(start, kArenaBytes, MADV_HUGEPAGE);
#endif
  arenas_[static_cast<uint8_t*>(start)] = {mapping, std::vector<int64_t>(kPagesInArena)};
  AddHole(static_cast<uint8_t*>(start), kArenaBytes);
  return true;
}

void BlockHeap::AddHole(uint8_t* start, int64_t size) {
  holes_.emplace(start, size);
  holes_by_size_.emplace(size, start);
}

int64_t BlockHeap::RemoveHole(uint8_t* start) {
  const int64_t size = holes_.extract(start).mapped();
  holes_by_size_.erase({size, start});
  return size;
}

void BlockHeap::Count(uint8_t* start, int64_t size, int sign) {
  auto& [first, arena] = *std::prev(arenas_.upper_bound(start));
  for (int64_t at = start - first, end = at + size; at < end;) {
    const int64_t page = at / kPageBytes;
    const int64_t part = std::min(end, (page + 1) * kPageBytes) - at;
    int64_t& used = arena.used[page];
    if (used == 0 && idle_.erase(first + page * kPageBytes) == 0) ++arena.pages_touched;
    used += sign * part;
    if (used == 0) idle_.insert(first + page * kPageBytes);
    at += part;
  }
}

// From the top, since a hole is filled from its start.
void BlockHeap::ReleaseIdle() {
  while (idle_bytes() > *allowances_.rbegin()) {
    uint8_t* const page = idle_.extract(std::prev(idle_.end())).value();
    const auto arena = std::prev(arenas_.upper_bound(page));
    if (--arena->second.pages_touched > 0) {
      madvise(page, kPageBytes, MADV_DONTNEED);
      continue;
    }
    RemoveHole(arena->first);
    munmap(arena->second.mapping, kMappedBytes);
    arenas_.erase(arena);
  }
}

}  // namespace calve::runtime

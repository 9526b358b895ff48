#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory.h"

namespace calve::read {

/// A bit for each row in a stretch of one file, counted against the budget. `Add` is thread-safe
/// beside itself, and `Apply` beside itself.
class DeletedRows {
 public:
  DeletedRows(int64_t first, int64_t end, std::shared_ptr<runtime::MemoryAccount> memory)
      : first_(first),
        end_(end),
        bits_((end - first + 7) / 8),
        memory_(std::move(memory), std::ssize(bits_)) {}

  void Add(int64_t position) {
    const auto row = static_cast<uint64_t>(position - first_);
    std::atomic_ref(bits_[row / 8]).fetch_or(1U << row % 8, std::memory_order_relaxed);
  }

  /// `keep` has a 0 or a 1 for each row from `first` on. Clears the deleted ones, and gives how
  /// many of them were still set.
  int64_t Apply(int64_t first, std::span<uint8_t> keep) const {
    int64_t removed = 0;
    const int64_t end = std::min(end_, first + std::ssize(keep));
    for (int64_t position = std::max(first, first_); position < end; ++position) {
      const auto row = static_cast<uint64_t>(position - first_);
      const auto goes = static_cast<uint8_t>(keep[position - first] & bits_[row / 8] >> row % 8);
      keep[position - first] ^= goes;
      removed += goes;
    }
    return removed;
  }

  /// To put it aside, and to bring it back.
  std::span<uint8_t> bytes() { return bits_; }

 private:
  int64_t first_;
  int64_t end_;
  std::vector<uint8_t> bits_;
  runtime::Reservation memory_;
};

}  // namespace calve::read

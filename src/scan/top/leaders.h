#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "scan/top/sort_order.h"

namespace calve::scan::top {

/// A task's place in its plan, and a row's position in that file. Ties go to the lesser.
using RowPlace = std::pair<size_t, int64_t>;

struct Candidate {
  std::vector<format::Literal> keys;
  RowPlace place;
};

/// What a row must do to displace the last of the leaders.
struct Cutoff {
  /// For rows that lie at `first` or after it.
  const expr::ExprPtr& From(RowPlace first) const { return first > place ? before : not_after; }

  RowPlace place;
  expr::ExprPtr before;
  expr::ExprPtr not_after;
  /// Looser than both, and needs only the first key.
  expr::ExprPtr by_first_key;
};

/// The earliest rows of all that were offered. Thread-safe. `order` must outlive it.
class Leaders {
 public:
  /// `count` is at least 1.
  Leaders(const SortOrder& order, int64_t count) : order_(order), count_(count) {}

  const SortOrder& order() const { return order_; }
  int64_t count() const { return count_; }

  void Offer(std::vector<Candidate> rows);
  /// Null until there are `count` of them.
  std::shared_ptr<const Cutoff> cutoff() const;
  std::vector<Candidate> Sorted() const;

 private:
  bool Precedes(const Candidate& a, const Candidate& b) const;

  const SortOrder& order_;
  const int64_t count_;
  // Guards the rest.
  mutable std::mutex mutex_;
  // With the last leader on top.
  std::vector<Candidate> heap_;
  std::shared_ptr<const Cutoff> cutoff_;
};

}  // namespace calve::scan::top

#include "scan/top/leaders.h"

#include <algorithm>
#include <functional>

namespace calve::scan::top {

bool Leaders::Precedes(const Candidate& a, const Candidate& b) const {
  const int order = order_.Compare(a.keys, b.keys);
  return order != 0 ? order < 0 : a.place < b.place;
}

void Leaders::Offer(std::vector<Candidate> rows) {
  const auto precedes = std::bind_front(&Leaders::Precedes, this);
  const std::scoped_lock lock(mutex_);
  for (Candidate& row : rows) {
    if (std::ssize(heap_) == count_) {
      if (!precedes(row, heap_.front())) continue;
      std::ranges::pop_heap(heap_, precedes);
      heap_.pop_back();
    }
    heap_.push_back(std::move(row));
    std::ranges::push_heap(heap_, precedes);
  }
  if (std::ssize(heap_) < count_ || (cutoff_ && cutoff_->place == heap_.front().place)) return;
  const Candidate& last = heap_.front();
  cutoff_ = std::make_shared<const Cutoff>(
      Cutoff{last.place, order_.Before(last.keys, false), order_.Before(last.keys, true),
             order_.keys().front().NotAfter(last.keys.front())});
}

std::shared_ptr<const Cutoff> Leaders::cutoff() const {
  const std::scoped_lock lock(mutex_);
  return cutoff_;
}

std::vector<Candidate> Leaders::Sorted() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Candidate> rows = heap_;
  std::ranges::sort_heap(rows, std::bind_front(&Leaders::Precedes, this));
  return rows;
}

}  // namespace calve::scan::top

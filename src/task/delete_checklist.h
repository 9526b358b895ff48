#pragma once

#include <cstddef>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "task/delete_list.h"

namespace calve::task {

/// Remembers which files of shared runs have been dealt with, and passes over any number of those
/// in about constant time. It keeps their pools alive. Not thread-safe.
class DeleteChecklist {
 public:
  /// Calls `visit(file)`, in order, for those of the list's files that are not ticked off, and
  /// ticks off each for which it returns true. Files that the list holds itself are visited every
  /// time.
  template <typename Visit>
  void VisitOpen(const DeleteList& list, const Visit& visit) {
    for (const DeleteList::Run& run : list.runs()) {
      if (run.pool) {
        VisitOpen(run, visit);
      } else {
        for (const format::ContentFilePtr& file : list.FilesOf(run)) visit(file);
      }
    }
  }

  /// The same for one shared run. `file` refers to an element of its pool.
  template <typename Visit>
  void VisitOpen(const DeleteList::Run& run, const Visit& visit) {
    std::vector<size_t>& next = next_open_[run.pool];
    if (next.empty()) {
      next.resize(run.pool->size() + 1);
      std::iota(next.begin(), next.end(), 0);
    }
    for (size_t place = run.begin; (place = FirstOpen(next, place)) < run.end; ++place) {
      if (visit((*run.pool)[place])) next[place] = place + 1;
    }
  }

 private:
  // Halves the chain that it follows.
  static size_t FirstOpen(std::vector<size_t>& next, size_t place) {
    for (; next[place] != place; place = next[place]) next[place] = next[next[place]];
    return place;
  }

  /// For each place in a pool, and its end: itself while it is open, and else a later one.
  std::unordered_map<DeleteList::Pool, std::vector<size_t>> next_open_;
};

}  // namespace calve::task

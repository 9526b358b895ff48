#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "output/budget.h"
#include "output/rows.h"

namespace calve::output {

/// Gathers batches, in their order, into numbered runs. Copies no data. Not thread-safe.
class Gatherer {
 public:
  explicit Gatherer(const Budget& budget) : budget_(budget) {}

  void Add(SortedBatch batch);
  /// Ends every run that is being filled.
  void Flush();

  bool has_run() const { return !made_.empty(); }
  /// The earliest.
  Run Take();

 private:
  struct Filling {
    std::vector<RowRange> ranges;
    int64_t rows = 0;
    int64_t bytes = 0;
  };

  void End(const std::string& partition, Filling& filling);

  const Budget budget_;
  std::map<std::string, Filling> filling_;
  // Since the last flush. A few rows that still wait keep all of their batch in memory.
  int64_t added_bytes_ = 0;
  std::deque<Run> made_;
  int64_t runs_ = 0;
};

}  // namespace calve::output

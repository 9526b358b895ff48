#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "stream/unit.h"

namespace calve::scan::top {

/// Keeps what it took to open the first few files, which likely hold the winners: a footer, or all
/// of a small file. Not thread-safe. It must outlive the units, and a task has one at a time.
class Openings {
 public:
  using Replies = std::vector<std::pair<std::vector<io::ByteRange>, std::vector<io::ReadResult>>>;

  explicit Openings(int64_t memory_limit);

  /// `unit` reads the task at this place. The result does too, and fetches nothing that is kept.
  stream::UnitPtr Through(size_t task, stream::UnitPtr unit);

 private:
  const int64_t most_files_;
  std::map<size_t, Replies> by_task_;
};

}  // namespace calve::scan::top

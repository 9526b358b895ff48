#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "io/store.h"
#include "runtime/memory.h"
#include "stream/execution.h"
#include "stream/unit.h"

namespace calve::stream {

/// A range whose bytes are already counted, against the execution and against its stream.
struct AdmittedRange {
  io::ByteRange range;
  runtime::Reservation in_execution;
  runtime::Reservation in_stream;
  bool cacheable = false;
  /// A thread is idle for want of it, so it is worth more and shorter requests.
  bool is_urgent = false;
};

inline int64_t TotalLength(const std::vector<io::ByteRange>& ranges) {
  int64_t total = 0;
  for (const io::ByteRange& range : ranges) total += range.length;
  return total;
}

/// Ranges of one file.
struct FetchOrder {
  std::string uri;
  std::vector<AdmittedRange> ranges;
  io::Rank rank;
  int64_t recorded_size = 0;
  Edition edition;
  /// For work that units share, such as a delete file.
  bool is_shared = false;
};

using Fetched = Result<std::vector<io::ReadResult>>;
using FetchCallback = std::function<void(Fetched)>;

/// Reads the ranges from the cache or the store, long ones as parallel requests. Each
/// reservation lasts as long as the bytes that it stands for. `done` runs once, on any thread, when
/// no request is left under way. If memory runs out, it may instead be destroyed by then, uncalled.
void Fetch(const Execution& execution, FetchOrder order, const std::stop_token& stop,
           FetchCallback done);

}  // namespace calve::stream

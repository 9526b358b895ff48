#pragma once

#include <cstdint>
#include <optional>

#include "calve/metrics.h"

namespace calve::stream {

struct StreamOptions {
  /// The most threads that decode at once: those that call `Next`, and `helpers`.
  int threads = 1;
  /// How many of them the runtime's pool supplies.
  int helpers = 0;
  /// Units per thread that may be under way ahead of decoding. Unset, only bytes bound them.
  std::optional<int> depth;
  /// Items come in the order of units, children and steps.
  bool ordered = false;
  /// The consumer keeps every item, so those that wait for their turn cost nothing more.
  bool collects = false;
  /// The stream ends after this many rows, and starts shallow.
  std::optional<int64_t> limit;
  /// Starts with a few units and deepens gradually, for a consumer that may want no more.
  bool starts_shallow = false;
  /// A bound of the stream's own on the bytes that it fetches ahead, below the budget's.
  int64_t max_bytes_ahead = INT64_MAX;
};

/// Where a stream's time went, in seconds.
struct StreamTimes {
  /// Decoding threads idle while an added unit had not yet reached `Children` or `Ready`.
  double idle_opening = 0;
  /// Decoding threads idle for any other fetch, or for units to be added.
  double idle_fetching = 0;
  /// From each added unit's start to its `Children`, `Ready` or `Done`.
  double opening = 0;
  /// Steps on decoding threads.
  double decoding = 0;
  /// Steps of shared work.
  double shared = 0;

  void AddTo(Metrics& metrics) const {
    metrics.time_elapsed_opening += idle_opening;
    metrics.time_elapsed_fetching += idle_fetching;
    metrics.time_elapsed_decoding += decoding;
    metrics.metadata_load_time += opening;
    metrics.delete_load_time += shared;
  }
};

}  // namespace calve::stream

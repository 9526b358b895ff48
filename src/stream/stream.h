#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "stream/execution.h"
#include "stream/unit.h"

namespace calve::stream {

struct StreamOptions {
  /// Threads that decode: those that call `Next`, and `helpers`.
  int threads = 1;
  /// How many of them the runtime's pool supplies.
  int helpers = 0;
  /// Units per thread that may be under way ahead of decoding. Unset, only bytes bound them.
  std::optional<int> depth;
  /// Items come in the order of units, children and steps.
  bool ordered = false;
  /// The stream ends after this many rows, and deepens gradually until then.
  std::optional<int64_t> limit;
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
};

/// Runs units ahead of their consumer, within the execution's memory budget.
///
/// Thread-safe. Nothing runs before the first `Next` or `Poll`. The first failure ends the stream,
/// and every later call returns it. The destructor cancels, then waits for running steps and
/// requests; by then every unit is destroyed and every byte returned to the budget.
class Stream {
 public:
  Stream(Execution execution, const StreamOptions& options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Queues a unit behind those added before. Never blocks.
  void Add(UnitPtr unit);
  /// Blocks while many units are queued. False once the stream has no use for more.
  bool WaitForRoom();
  /// No more units will be added.
  void Close();
  /// Ends the stream with this failure.
  void Fail(Status failure);

  /// The next item, decoded on this thread unless one is waiting; nothing at the end.
  Result<std::optional<Item>> Next();

  struct Polled {
    std::optional<Item> item;
    bool finished = false;
  };
  /// `Next`, except that it returns neither item nor end where `Next` would block.
  Result<Polled> Poll();

  StreamTimes times() const;
  /// How many of the added units have ended, children included.
  int64_t units_finished() const;

 private:
  class Driver;
  std::shared_ptr<Driver> driver_;
};

}  // namespace calve::stream

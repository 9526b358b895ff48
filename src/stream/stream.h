#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "stream/execution.h"
#include "stream/options.h"
#include "stream/unit.h"

namespace calve::stream {

/// Runs units ahead of their consumer, within the execution's memory budget.
///
/// Thread-safe. Nothing runs before the first `Start`, `Next` or `Poll`. The first failure ends the
/// stream, and every later call returns it. The destructor cancels, then waits for running steps
/// and requests; by then every unit is destroyed and every byte returned to the budget.
class Stream {
 public:
  Stream(Execution execution, const StreamOptions& options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Queues a unit behind those added before. Never blocks.
  /// `first_step_bytes` is what its first step will take of the budget beyond any ranges; it does
  /// not start ahead of its turn without room for that.
  /// An ordered stream that collects gives its items by their units' `turn`s, which count from 0.
  /// From the first unit that is added out of turn, they wait for the stream's end.
  void Add(UnitPtr unit, int64_t first_step_bytes = 0, std::optional<int64_t> turn = {});
  /// Blocks while many units are queued. False once the stream has no use for more.
  bool WaitForRoom();
  /// Blocks until every unit so far has ended, and gives the rows of all their items. Nothing once
  /// the stream has no use for more units.
  std::optional<int64_t> WaitUntilIdle();
  /// No more units will be added.
  void Close();
  /// Ends the stream with this failure.
  void Fail(Status failure);

  /// Lets units run ahead, though no item has been asked for.
  void Start();
  /// The next item, decoded on this thread unless one is waiting; nothing at the end.
  Result<std::optional<Item>> Next();

  struct Polled {
    std::optional<Item> item;
    bool finished = false;
  };
  /// `Next`, except that it returns neither item nor end where `Next` would block.
  Result<Polled> Poll();
  /// `Next`, except that it returns neither once this time has passed.
  Result<Polled> NextBefore(std::chrono::steady_clock::time_point deadline);

  StreamTimes times() const;
  /// How many of the added units have ended, children included.
  int64_t units_finished() const;

 private:
  class Driver;
  std::shared_ptr<Driver> driver_;
};

}  // namespace calve::stream

#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "output/sink.h"

namespace calve::output {

/// Passes pieces to a sink in the order of their runs. It has no thread: those that bring pieces
/// take turns to write. Thread-safe. The sink must outlive it.
class Sequencer {
 public:
  Sequencer(Sink& sink, int64_t window_bytes) : sink_(sink), window_bytes_(window_bytes) {}

  /// A run's pieces come in order, from one thread. Waits while the window is full, unless the
  /// sink is waiting for this run. Once no call is under way, all that can be written has been.
  Status Put(const Run& run, PiecePtr piece, bool ends_run);
  /// Makes every waiting and later `Put` fail. The first failure stays.
  void Fail(const Status& failure);

 private:
  struct Waiting {
    std::string partition;
    PiecePtr piece;
    bool ends_run;
  };

  bool HasNext() const { return !waiting_.empty() && waiting_.begin()->first == next_run_; }
  void WriteNext(std::unique_lock<std::mutex>& lock);

  Sink& sink_;
  const int64_t window_bytes_;

  // Guards the rest.
  std::mutex mutex_;
  std::condition_variable changed_;
  // By run. Equal keys keep their order.
  std::multimap<int64_t, Waiting> waiting_;
  int64_t waiting_bytes_ = 0;
  int64_t next_run_ = 0;
  bool is_writing_ = false;
  int blocked_threads_ = 0;
  Status failure_;
};

}  // namespace calve::output

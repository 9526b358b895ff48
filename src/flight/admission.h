#pragma once

#include <arrow/flight/server.h>

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "calve/reader.h"
#include "calve/runtime.h"
#include "flight/errors.h"

namespace calve::flight {

/// Decides which of a server's streams run. It refuses those past a number, holds new ones back
/// while the others fill the memory limit, and cancels those whose clients have left.
/// Thread-safe.
class Admission {
  using Clock = std::chrono::steady_clock;

  enum class Stage { kOpening, kWaiting, kStarting, kReading, kSending };

  struct Stream {
    bool IsStalled(Clock::time_point now) const;

    const rpc::ServerCallContext* call = nullptr;
    std::shared_ptr<Reader> reader;
    Stage stage = Stage::kOpening;
    Clock::time_point stage_since;
  };

 public:
  /// One stream's place, until it is destroyed, which must be before its call ends. For one thread.
  class Seat {
   public:
    Seat(Admission& admission, std::list<Stream>::iterator stream)
        : admission_(admission), stream_(stream) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    /// Waits until `reader` may start, and from then on cancels it if the client leaves.
    Status AwaitTurn(std::shared_ptr<Reader> reader);
    /// Says whether it now waits on its reader or on its client.
    void NoteReading() { Note(Stage::kReading); }
    void NoteSending() { Note(Stage::kSending); }

   private:
    void Note(Stage stage);

    Admission& admission_;
    const std::list<Stream>::iterator stream_;
  };

  Admission(Runtime runtime, int most_streams);

  Result<std::unique_ptr<Seat>> Enter(const rpc::ServerCallContext& call);
  /// The streams that are not stalled, whether or not they have started.
  int64_t busy_streams() const;
  /// Sums over the streams that have left.
  Metrics metrics() const;

 private:
  bool MayStart(const Stream& candidate) const;
  void Watch(const std::stop_token& stop);

  const Runtime runtime_;
  const int most_streams_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // In the order of their arrival.
  std::list<Stream> streams_;
  Clock::time_point last_start_;
  std::optional<Metrics> totals_;
  std::jthread watcher_;
};

}  // namespace calve::flight

#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>

#include "io/curl/job.h"
#include "io/http/addresses.h"
#include "io/http/hedging.h"
#include "io/http/window.h"

namespace calve::io {

/// One server, as it is reached with one set of options: what waits for it, its idle connections
/// and what has been learned of it. But for `options`, it is guarded by the dispatcher's lock.
class Endpoint {
 public:
  /// The same for requests that may share connections.
  static std::string KeyOf(const HttpOptions& options, const std::string& url);

  Endpoint(HttpOptions given, const std::string& url);

  void Queue(JobPtr job);
  bool has_queue() const { return !queue_.empty(); }
  /// The one whose turn it is.
  const Job& Next();
  JobPtr Dequeue(const Rank& rank, Job::Id id);
  /// Passes the turn on from the consumer of `job`.
  void NoteTurn(const Job& job) { last_consumer_ = job.request().rank.consumer; }

  void KeepIdle(double now, ConnectionPtr connection);
  bool has_idle() const { return !idle_.empty(); }
  /// When the one that has been idle longest is to be closed.
  double idle_until() const { return idle_.front().first + options.idle_timeout; }
  /// The latest, whose speed is up. Any that are not needed then stay idle, and are closed.
  ConnectionPtr TakeLatestIdle();
  ConnectionPtr TakeOldestIdle();

  /// From when another connection is worth what it costs `loops` threads to make.
  double NextConnectionTime(int loops) const;
  void NoteNewConnection(double now) { last_connected_ = now; }

  const HttpOptions options;
  Window window;
  Hedging hedging;
  Addresses addresses;
  /// Its jobs, wherever they are.
  int64_t jobs = 0;
  double last_used = 0;

 private:
  const bool is_tls_;
  std::map<std::pair<Rank, Job::Id>, JobPtr> queue_;
  uintptr_t last_consumer_ = 0;
  std::deque<std::pair<double, ConnectionPtr>> idle_;
  double last_connected_ = 0;
};

}  // namespace calve::io

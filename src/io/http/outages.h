#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/http/message.h"
#include "runtime/resources.h"

namespace calve::io {

/// Tells a server that has stopped working, and is worth waiting for, from one that never worked
/// and from one bad object. It says when an outage starts and ends. Times are seconds. Thread-safe.
class Outages {
 public:
  /// The failures in a row of one call, which keeps this.
  struct Streak {
    std::optional<double> since;
    /// The same moment by the steady clock, which times the requests.
    double steady_since = 0;
    /// It has met an outage, and so goes on through the stumbles of a server that is coming back.
    bool is_waiting = false;
  };

  explicit Outages(const runtime::Resources& resources);

  /// The server gave a reply that another try would not change, if only a refusal. The request
  /// took `seconds`.
  void NoteAnswer(const std::string& origin, double seconds);

  /// Notes a transient failure. Returns whether the call is in an outage, and has been failing for
  /// less than `timeout`.
  bool IsWorthWaiting(Streak& streak, const std::string& url, const HttpResponse& failed,
                      double timeout, bool is_out_of_retries);

 private:
  struct Server {
    // When the latest request that it answered was sent, by the steady clock.
    double last_served = 0;
    // The rest is since the last answer.
    std::string first_failed_url;
    bool several_failed = false;
    std::optional<double> down_since;
    std::optional<double> announced_at;
  };

  const std::shared_ptr<runtime::Clock> clock_;
  const std::function<void(const std::string&)> on_outage_;
  std::mutex mutex_;
  // Those that have worked.
  std::map<std::string, Server> servers_;
};

}  // namespace calve::io

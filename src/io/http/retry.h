#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "io/http/message.h"
#include "io/http/outages.h"

namespace calve::io {

class Network;

/// Plain values. Times are seconds.
struct RetryPolicy {
  int retries = 10;
  /// The wait doubles from the first to the longest, less a random part of up to half.
  double first_wait = 0.05;
  double longest_wait = 5;
  /// For so long, a server that has stopped working is tried whatever the count of retries.
  double outage_timeout = 120;
};

/// How to reach one service. A plain value.
struct Transport {
  HttpOptions http;
  RetryPolicy retry;
  /// For errors: the setting that names the certificates to trust.
  std::string ca_setting;
  /// As in `AccessHints`.
  uint64_t reader = 0;
  /// The runtime's. Where it is null, a client makes one of its own.
  std::shared_ptr<Network> network;

  /// For asking a token service. Those calls cannot be cancelled, so they must not go on for long.
  Transport Brief() const {
    Transport brief = *this;
    brief.retry.retries = std::min(retry.retries, 4);
    brief.retry.outage_timeout = 0;
    return brief;
  }
};

/// Whether the same request might fare better next time.
inline bool IsTransient(const HttpResponse& response) {
  using Outcome = HttpResponse::Outcome;
  if (response.outcome != Outcome::kComplete) {
    return response.outcome == Outcome::kUnreachable || response.outcome == Outcome::kInterrupted;
  }
  const int status = response.status;
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

/// The retries of one request. Not thread-safe.
class Backoff {
 public:
  /// `outages`, if given, must outlive this.
  explicit Backoff(const RetryPolicy& policy, Outages* outages = nullptr)
      : policy_(policy), outages_(outages) {}

  /// Notes a transient failure. Gives the seconds to wait, or nothing where it is time to give up.
  std::optional<double> Next(const HttpResponse& failed, const std::string& url = "");

  int failures() const { return failures_; }
  bool has_met_outage() const { return streak_.is_waiting; }

 private:
  RetryPolicy policy_;
  Outages* outages_;
  Outages::Streak streak_;
  int failures_ = 0;
  int unreachable_in_a_row_ = 0;
};

}  // namespace calve::io

#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "base/backoff.h"
#include "io/http/message.h"

namespace calve::io {

class Network;

/// Plain values. Times are seconds.
struct RetryPolicy {
  int retries = 10;
  /// The wait doubles from the first to the longest, less a random part of up to half.
  double first_wait = 0.05;
  double longest_wait = 5;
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
  explicit Backoff(const RetryPolicy& policy) : policy_(policy) {}

  /// Notes a transient failure. Gives the seconds to wait, or nothing where it is time to give up.
  /// A server that cannot be reached is more often a wrong address than a fault, and gets few
  /// tries.
  std::optional<double> Next(const HttpResponse& failed) {
    constexpr int kUnreachableTries = 5;
    const bool unreachable = failed.outcome == HttpResponse::Outcome::kUnreachable;
    unreachable_in_a_row_ = unreachable ? unreachable_in_a_row_ + 1 : 0;
    if (++failures_ > policy_.retries || unreachable_in_a_row_ >= kUnreachableTries) {
      return std::nullopt;
    }
    const auto asked = static_cast<double>(ParseCount(failed.Header("retry-after")).value_or(0));
    return std::max(BackoffSeconds(failures_, policy_.first_wait, policy_.longest_wait),
                    std::min(asked, policy_.longest_wait));
  }

  int failures() const { return failures_; }

 private:
  RetryPolicy policy_;
  int failures_ = 0;
  int unreachable_in_a_row_ = 0;
};

}  // namespace calve::io

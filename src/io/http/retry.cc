#include "io/http/retry.h"

#include "base/backoff.h"

namespace calve::io {
namespace {

// A server that cannot be reached is more often a wrong address than a fault.
constexpr int kUnreachableTries = 5;

}  // namespace

std::optional<double> Backoff::Next(const HttpResponse& failed, const std::string& url) {
  const bool unreachable = failed.outcome == HttpResponse::Outcome::kUnreachable;
  unreachable_in_a_row_ = unreachable ? unreachable_in_a_row_ + 1 : 0;
  const bool is_spent = ++failures_ > policy_.retries || unreachable_in_a_row_ >= kUnreachableTries;
  const bool waits =
      outages_ != nullptr && IsTransient(failed) &&
      outages_->IsWorthWaiting(streak_, url, failed, policy_.outage_timeout, is_spent);
  if (is_spent && !waits) return std::nullopt;
  const auto asked = static_cast<double>(ParseCount(failed.Header("retry-after")).value_or(0));
  return std::max(BackoffSeconds(failures_, policy_.first_wait, policy_.longest_wait),
                  std::min(asked, policy_.longest_wait));
}

}  // namespace calve::io

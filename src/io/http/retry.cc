#include "io/http/retry.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;

constexpr int kUnreachableTries = 5;
constexpr int kMostDoublings = 30;

}  // namespace

bool IsTransient(const HttpResponse& response) {
  if (response.outcome != Outcome::kComplete) {
    return response.outcome == Outcome::kUnreachable || response.outcome == Outcome::kInterrupted;
  }
  const int status = response.status;
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::optional<double> Backoff::Next(const HttpResponse& failed) {
  ++failures_;
  unreachable_in_a_row_ = failed.outcome == Outcome::kUnreachable ? unreachable_in_a_row_ + 1 : 0;
  if (failures_ > policy_.retries || unreachable_in_a_row_ >= kUnreachableTries)
    return std::nullopt;

  thread_local std::minstd_rand random(std::random_device{}());
  const double full =
      std::min(policy_.longest_wait,
               std::ldexp(policy_.first_wait, std::min(failures_ - 1, kMostDoublings)));
  const auto asked = static_cast<double>(ParseCount(failed.Header("retry-after")).value_or(0));
  return std::max(full * std::uniform_real_distribution(0.5, 1.0)(random),
                  std::min(asked, policy_.longest_wait));
}

}  // namespace calve::io

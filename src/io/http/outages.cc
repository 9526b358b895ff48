#include "io/http/outages.h"

#include <fmt/format.h>

#include <algorithm>

namespace calve::io {
namespace {

// A fault that passes sooner is not worth a line.
constexpr double kLongestHiccup = 3;

}  // namespace

Outages::Outages(const runtime::Resources& resources)
    : clock_(resources.clock ? resources.clock : std::make_shared<runtime::SteadyClock>()),
      on_outage_(resources.on_outage) {}

void Outages::NoteAnswer(const std::string& origin, double seconds) {
  const double sent = runtime::SteadyClock().Now() - seconds;
  std::unique_lock lock(mutex_);
  Server& server = servers_[origin];
  const std::optional<double> down_since = server.down_since;
  server = {.last_served = std::max(server.last_served, sent)};
  lock.unlock();
  if (down_since)
    on_outage_(fmt::format("{} is back after {:.0f} s", origin, clock_->Now() - *down_since));
}

bool Outages::IsWorthWaiting(Streak& streak, const std::string& url, const HttpResponse& failed,
                             double timeout, bool is_out_of_retries) {
  const std::string origin = OriginOf(url);
  const double now = clock_->Now();
  std::unique_lock lock(mutex_);
  const auto found = servers_.find(origin);
  if (found == servers_.end()) return false;
  Server& server = found->second;
  if (!streak.since) streak.steady_since = runtime::SteadyClock().Now();
  const double since = streak.since.value_or(now);
  streak.since = since;
  if (server.first_failed_url.empty()) server.first_failed_url = url;
  server.several_failed |= url != server.first_failed_url;

  // Where one request alone fails, a 500 or answers to others show that the server is at work.
  // An answer that was already under way when the failures began shows nothing.
  const bool is_down = server.several_failed ||
                       failed.outcome == HttpResponse::Outcome::kUnreachable ||
                       (server.last_served <= streak.steady_since && failed.status != 500);
  if (now - since >= timeout) return false;
  if (!is_down || (!is_out_of_retries && now - since < kLongestHiccup)) return streak.is_waiting;
  streak.is_waiting = true;
  if (server.announced_at && now - *server.announced_at < timeout) return true;
  server.announced_at = now;
  server.down_since = server.down_since.value_or(since);
  lock.unlock();
  on_outage_(fmt::format("{} has stopped working ({}); trying again for up to {} s", origin,
                         SummaryOf(failed), timeout));
  return true;
}

}  // namespace calve::io

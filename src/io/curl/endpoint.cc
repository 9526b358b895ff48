#include "io/curl/endpoint.h"

#include <fmt/format.h>

#include <algorithm>

namespace calve::io {
namespace {

// Seconds of a loop's time.
constexpr double kHandshakeCost = 0.001;
constexpr double kFreeHandshakes = 48;
// Past those that pay at once, handshakes get this part of the loops' time.
constexpr double kHandshakeShare = 0.1;

}  // namespace

std::string Endpoint::KeyOf(const HttpOptions& options, const std::string& url) {
  return fmt::format("{} {} {} {} {} {} {} {}\n{}\n{}\n{}\n{}", OriginOf(url),
                     options.max_connections, options.connect_timeout, options.stall_timeout,
                     options.idle_timeout, options.hedging, options.least_hedge_wait,
                     options.proxy.has_value(), options.proxy.value_or(""), options.ca_bundle,
                     options.client_certificate, options.client_key);
}

Endpoint::Endpoint(HttpOptions given, const std::string& url)
    : options(std::move(given)),
      window(options.max_connections),
      hedging(options.least_hedge_wait),
      is_tls_(url.starts_with("https:")) {}

void Endpoint::Queue(JobPtr job) {
  const std::pair key(job->request().rank, job->id);
  queue_.emplace(key, std::move(job));
}

const Job& Endpoint::Next() {
  const auto next = queue_.lower_bound({{last_consumer_ + 1, {INT64_MIN}}, 0});
  return *(next == queue_.end() ? queue_.begin() : next)->second;
}

JobPtr Endpoint::Dequeue(const Rank& rank, Job::Id id) {
  return std::move(queue_.extract({rank, id}).mapped());
}

void Endpoint::KeepIdle(double now, ConnectionPtr connection) {
  idle_.emplace_back(now, std::move(connection));
}

ConnectionPtr Endpoint::TakeLatestIdle() {
  ConnectionPtr taken = std::move(idle_.back().second);
  idle_.pop_back();
  return taken;
}

ConnectionPtr Endpoint::TakeOldestIdle() {
  ConnectionPtr taken = std::move(idle_.front().second);
  idle_.pop_front();
  return taken;
}

// Once connections come free faster than a loop can shake hands, waiting for one is the quicker.
double Endpoint::NextConnectionTime(int loops) const {
  const double paying = loops * std::max(kFreeHandshakes, window.latency() / kHandshakeCost);
  if (!is_tls_ || window.running() < paying) return 0;
  return last_connected_ + kHandshakeCost / kHandshakeShare / loops;
}

}  // namespace calve::io

#include "io/http/window.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace calve::io {
namespace {

// A refusal among fewer requests than this is not about their number.
constexpr double kNarrowest = 8;
constexpr double kMostPardons = 2;
// So a server with a fixed limit refuses one request in this many.
constexpr double kServedPerPlace = 48;

constexpr double kHorizon = 1;
constexpr double kLeastBytesAllowed = 1 << 20;
// Replies share a link that has been full, so each one more delays what is needed next.
constexpr double kHorizonOnceFull = 0.25;
// One that hangs must not hold up the rest.
constexpr int kLeastParallel = 2;
constexpr double kSampleSeconds = 0.5;
// Any less says nothing of the link. A new connection takes some round trips to reach its speed.
constexpr double kLeastEvidence = 0.03;
constexpr double kRoundTripsToSpeed = 8;
// Notes come more often than this, unless it is this process that was held up.
constexpr double kLongestStep = 0.1;
// Bytes a second. Even a new connection to another continent brings more.
constexpr double kTrickle = 100e3;
// Bytes a second. One core receives many times this.
constexpr double kSlowLink = 32e6;
// Samples are compared once their numbers of replies differ by this factor.
constexpr double kTellingChange = 1.5;
constexpr int kSamplesBetweenTrials = 4;

}  // namespace

bool Window::Suits(int requests, int64_t bytes) const {
  return requests <= parallel_ || bytes <= bytes_allowed_;
}

bool Window::Admits(int64_t bytes) {
  if (room() <= 0) return false;
  const bool suits = Suits(running_ + 1, awaited_ + bytes);
  held_back_ |= !suits;
  return suits;
}

Window::Place Window::Start(double now, int64_t bytes) {
  awaited_ += bytes;
  return {.awaited = bytes, .started = now, .company = ++running_};
}

void Window::Pass(double now) {
  const double step = std::min(now - std::exchange(now_, now), kLongestStep);
  if (flowing_ == 0) return;
  sample_.seconds += step;
  sample_.reply_seconds += step * flowing_;
}

void Window::NoteConnection(double seconds_to_connect) {
  round_trip_ = std::min(seconds_to_connect, round_trip_.value_or(seconds_to_connect));
}

void Window::NoteAnswer(double now, Place& place) {
  Pass(now);
  if (!std::exchange(place.flowing, true)) ++flowing_;
  latency_ = std::min(now - place.started, latency_.value_or(now - place.started));
}

void Window::NoteProgress(double now, Place& place, int64_t received) {
  Pass(now);
  const int64_t fresh = received - std::exchange(place.received, received);
  sample_.bytes += static_cast<double>(fresh);
  const int64_t expected = std::min(fresh, place.awaited);
  place.awaited -= expected;
  awaited_ -= expected;
}

void Window::End(double now, Place& place, Ending ending) {
  Pass(now);
  if (ending == Ending::kRefused) NoteRefusal(place);
  if (ending == Ending::kServed) NoteService();
  --running_;
  flowing_ -= place.flowing ? 1 : 0;
  awaited_ -= place.awaited;
}

void Window::NoteRefusal(const Place& place) {
  const double company = std::max(place.company, running_);
  served_in_a_row_ = 0;
  if (company <= kNarrowest) return;
  // Any store refuses a request now and then.
  if (pardons_ >= 1) {
    --pardons_;
  } else {
    limit_ = std::max(std::min(limit_, company) - 1, kNarrowest);
  }
}

void Window::NoteService() {
  // A limit that still stood would have been met again by now.
  const bool lifted = static_cast<double>(++served_in_a_row_) > 2 * (kServedPerPlace + limit_);
  limit_ = std::min<double>(limit_ + (lifted ? 1 : 1 / kServedPerPlace), most_);
  if (lifted || limit_ == most_) pardons_ = std::min(pardons_ + 1 / kServedPerPlace, kMostPardons);
  // The window then doubles with each round trip, and must not outrun the count.
  if (lifted) served_in_a_row_ += 2;
}

bool Window::is_slow() const { return last_sample_.seconds > 0 && last_sample_.rate() < kSlowLink; }

bool Window::Review() {
  // What was sent to those that gave way still fills the link, and would pass for a loss of speed.
  if (settling_) {
    if (sample_.seconds < kSampleSeconds) return false;
    settling_ = false;
    sample_ = anchor_ = {};
  }
  const double seconds = sample_.seconds + last_sample_.seconds;
  if (seconds < std::max(kLeastEvidence, kRoundTripsToSpeed * round_trip_.value_or(0)) &&
      last_sample_.seconds == 0) {
    return false;
  }
  const double rate = (sample_.bytes + last_sample_.bytes) / seconds;
  bytes_allowed_ =
      std::llround(was_full_ ? rate * (kHorizonOnceFull + latency())
                             : std::max(kLeastBytesAllowed, rate * (kHorizon + latency())));
  if (sample_.seconds < kSampleSeconds) return false;

  const bool trickles = sample_.bytes < kTrickle * sample_.reply_seconds;
  Climb();
  last_sample_ = std::exchange(sample_, {});
  settling_ = trickles && !Suits(running_ / 2, awaited_ / 2);
  if (settling_) bytes_allowed_ = 0;
  was_full_ |= settling_;
  return settling_;
}

void Window::Climb() {
  const double replies = sample_.replies();
  double next = parallel_;
  if (std::exchange(held_back_, false) && anchor_.bytes > 0 && sample_.bytes > 0) {
    const double change = std::log(replies / anchor_.replies());
    if (std::abs(change) >= std::log(kTellingChange)) {
      // Whether throughput followed the number of replies at least half way.
      const bool gains = std::log(sample_.rate() / anchor_.rate()) / change > 0.5;
      next = gains ? 2 * replies : 0.75 * std::min({replies, anchor_.replies(), next});
    } else if (++samples_since_anchor_ < kSamplesBetweenTrials) {
      return;
    } else if (running_ <= parallel_ || awaited_ <= bytes_allowed_) {
      next = 2 * replies;
    }
  }
  parallel_ = std::max(static_cast<int>(std::min<double>(next, most_)), kLeastParallel);
  anchor_ = sample_;
  samples_since_anchor_ = 0;
}

}  // namespace calve::io

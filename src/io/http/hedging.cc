#include "io/http/hedging.h"

#include <algorithm>

namespace calve::io {
namespace {

constexpr size_t kFewestSamples = 10;
constexpr size_t kMostSamples = 128;
// A request is overdue at this many times the pace that nine in ten keep.
constexpr double kPatience = 3;
// A store sends about this much in the time that it takes to start a reply.
constexpr double kBytesPerRoundTrip = 2 << 20;

// In hedges.
constexpr double kMostCredit = 10;
constexpr double kCreditPerSuccess = 0.05;
constexpr double kRefundForWin = 0.5;
constexpr double kFineForLoss = 2;

double RoundTrips(int64_t bytes) { return 1 + static_cast<double>(bytes) / kBytesPerRoundTrip; }

}  // namespace

void Hedging::NoteSuccess(double seconds, int64_t bytes) {
  if (paces_.size() < kMostSamples) paces_.emplace_back();
  paces_[successes_++ % kMostSamples] = seconds / RoundTrips(bytes);
  credit_ = std::min(credit_ + kCreditPerSuccess, kMostCredit);
}

void Hedging::NoteRace(bool hedge_won) { credit_ += hedge_won ? kRefundForWin : -kFineForLoss; }

std::vector<size_t> Hedging::Choose(std::span<const Progress> running, size_t most) {
  if (paces_.size() < kFewestSamples || credit_ < 1) return {};
  std::vector<double> paces = paces_;
  const auto ninth_decile = paces.begin() + std::ssize(paces) * 9 / 10;
  std::ranges::nth_element(paces, ninth_decile);
  const double allowed = kPatience * *ninth_decile;

  std::vector<size_t> silent;
  std::vector<size_t> slow;
  for (size_t i = 0; i < running.size(); ++i) {
    const auto& [age, bytes, silence] = running[i];
    if (silence > std::max(least_wait_, allowed)) {
      silent.push_back(i);
    } else if (age > std::max(least_wait_, allowed * RoundTrips(bytes))) {
      slow.push_back(i);
    }
  }
  // Where many replies flow slowly the link is full, and a hedge would only add to its load.
  if (slow.size() > 1 + running.size() / 4) return {};

  std::vector<size_t> chosen = std::move(silent);
  chosen.insert(chosen.end(), slow.begin(), slow.end());
  std::ranges::sort(chosen, [&](size_t a, size_t b) { return running[a].age > running[b].age; });
  chosen.resize(std::min({chosen.size(), most, static_cast<size_t>(credit_)}));
  credit_ -= static_cast<double>(chosen.size());
  return chosen;
}

}  // namespace calve::io

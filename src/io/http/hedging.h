#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace calve::io {

/// Decides which requests are so much slower than their fellows that a second copy, a hedge, is
/// worth sending. Times are seconds. Not thread-safe.
///
/// Hedges are paid for by requests that end well, and one that loses its race costs the most. So
/// they stay near one request in ten at most, and one in sixty where they do not help.
class Hedging {
 public:
  struct Progress {
    double age = 0;
    /// Of the reply's body.
    int64_t bytes = 0;
    /// How long since a byte last came.
    double silence = 0;
  };

  explicit Hedging(double least_wait) : least_wait_(least_wait) {}

  void NoteSuccess(double seconds, int64_t bytes);
  void NoteRace(bool hedge_won);

  /// The positions in `running` of up to `most` requests to hedge now, which are then paid for.
  std::vector<size_t> Choose(std::span<const Progress> running, size_t most);

 private:
  const double least_wait_;
  // Those of the latest successes, in a ring.
  std::vector<double> paces_;
  size_t successes_ = 0;
  double credit_ = 2;
};

}  // namespace calve::io

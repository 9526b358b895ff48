#pragma once

#include <algorithm>
#include <cmath>
#include <random>

namespace calve {

/// The seconds to wait after the `failures`th failure in a row. They double from `first` to
/// `longest`, less a random part of up to half, so that clients who failed together part.
inline double BackoffSeconds(int failures, double first, double longest) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::min(longest, std::ldexp(first, failures - 1)) *
         std::uniform_real_distribution(0.5, 1.0)(random);
}

}  // namespace calve

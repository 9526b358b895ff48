#pragma once

#include <algorithm>
#include <string_view>

// ORC pads a CHAR with spaces, and takes its statistics over the padded values. It is read without.
namespace calve::format {

inline std::string_view WithoutPadding(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Holds for the values whether or not they were padded. Control characters sort before padding, so
/// what follows the first may hide a shorter value. An upper bound holds as it is.
inline std::string_view LowerBoundWithoutPadding(std::string_view bound) {
  const auto control = std::ranges::find_if(bound, [](unsigned char c) { return c < ' '; });
  return WithoutPadding({bound.begin(), control});
}

}  // namespace calve::format

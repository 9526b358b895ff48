#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>

// Numbers for people to read.
namespace calve {

/// `1,234,567`.
inline std::string Grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

/// `1.2 MiB`.
inline std::string SizeText(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024; size /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, kUnits[unit]);
}

}  // namespace calve

#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "stream/file_bytes.h"

// How the first request for a file that ends in a footer is shaped.
namespace calve::read {

inline constexpr int64_t kLongestTail = 1 << 20;

/// Asks for the file's end: all of a small file, else enough for most footers. Nothing once that is
/// here.
inline std::optional<stream::Wait> WantFooter(const stream::FileBytes& bytes) {
  constexpr int64_t kShortestTail = 64 << 10;
  // However small the recorded size, a tail must hold the part that says where the footer lies.
  constexpr int64_t kLongestTrailer = 256;
  // Footers grow with the number of row groups, and so with the file.
  constexpr int64_t kFileBytesPerTailByte = 512;
  const int64_t size = bytes.size();
  const int64_t length = std::clamp(size / kFileBytesPerTailByte, kShortestTail, kLongestTail);
  const bool is_small = size > 0 && size <= std::max(length, bytes.hints().whole_file);
  return bytes.WantTail(is_small ? std::max(size, kLongestTrailer) : length);
}

/// Whether a reader of every byte, with this much to spare, does better to ask for them all than
/// for the footer first.
inline bool IsWorthFetchingBlind(const stream::FileBytes& bytes, int64_t most_bytes) {
  return bytes.hints().is_far && bytes.size() > std::max(bytes.hints().whole_file, kLongestTail) &&
         bytes.size() <= std::min(most_bytes, stream::FileBytes::kMaxUncheckedRead);
}

}  // namespace calve::read

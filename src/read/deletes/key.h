#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace calve::read {

/// The key of one row, as a view. Two are equal exactly when their values are.
struct Key {
  uint64_t hash = 0;
  /// Unset where the hash alone tells this key from all others that have none.
  std::optional<std::string_view> bytes;
};

// Optional bytes behind their length, which takes one byte unless they are long.

inline constexpr size_t kLongestLengthMark = 5;
inline constexpr uint8_t kMarkOfLongBytes = 255;

/// No less than `PutMarked` writes.
inline size_t RoomForMarked(std::optional<std::string_view> bytes) {
  return kLongestLengthMark + (bytes ? bytes->size() : 0);
}

/// Gives the end of what it wrote.
inline char* PutMarked(char* out, std::optional<std::string_view> bytes) {
  if (!bytes) {
    *out = 0;
    return out + 1;
  }
  const auto size = static_cast<uint32_t>(bytes->size());
  const bool is_long = size + 1 >= kMarkOfLongBytes;
  *out++ = static_cast<char>(is_long ? kMarkOfLongBytes : size + 1);
  if (is_long) {
    std::memcpy(out, &size, sizeof(size));
    out += sizeof(size);
  }
  return out + bytes->copy(out, size);
}

/// Moves `in` past what it read.
inline std::optional<std::string_view> TakeMarked(const char*& in) {
  const auto mark = static_cast<uint8_t>(*in++);
  if (mark == 0) return std::nullopt;
  uint32_t size = mark - 1;
  if (mark == kMarkOfLongBytes) {
    std::memcpy(&size, in, sizeof(size));
    in += sizeof(size);
  }
  in += size;
  return std::string_view(in - size, size);
}

}  // namespace calve::read

#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace calve::avro {

static_assert(std::endian::native == std::endian::little);

/// Reads Avro's binary encoding from bytes that it does not own. Cheap to copy.
///
/// Failure is sticky: a bad read leaves the cursor at the end, where every read gives zero. So a
/// caller checks `failed` once for each record, not once for each value.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool failed() const { return failed_; }
  const char* position() const { return at_; }
  int64_t remaining() const { return end_ - at_; }
  void Fail() {
    failed_ = true;
    at_ = end_;
  }

  /// An int, a long, or the index of an enum or a union.
  int64_t Long() {
    if (at_ != end_ && static_cast<uint8_t>(*at_) < 0x80) {
      return Unzigzag(static_cast<uint8_t>(*at_++));
    }
    const char* at = at_;
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at++);
      value |= static_cast<uint64_t>(byte & 0x7FU) << shift;
      if (byte < 0x80) {
        at_ = at;
        return Unzigzag(value);
      }
    }
    Fail();
    return 0;
  }

  int32_t Int() {
    const int64_t value = Long();
    if (value != static_cast<int32_t>(value)) Fail();
    return static_cast<int32_t>(value);
  }

  bool Boolean() { return Raw<uint8_t>() != 0; }
  float Float() { return Raw<float>(); }
  double Double() { return Raw<double>(); }
  std::string_view Bytes() { return Fixed(Long()); }

  std::string_view Fixed(int64_t size) {
    if (size < 0 || size > remaining()) {
      Fail();
      return "";
    }
    at_ += size;
    return {at_ - size, static_cast<size_t>(size)};
  }

  /// The number of items in the next block of an array or a map; zero after the last.
  int64_t ItemCount() {
    const int64_t count = Long();
    if (count >= 0) return count;
    Long();  // the block's size
    if (count == INT64_MIN) Fail();
    return failed_ ? 0 : -count;
  }

  /// Calls `read` for each item of an array or a map. Each call must consume a byte or fail.
  template <typename Read>
  void ForEachItem(const Read& read) {
    while (int64_t count = ItemCount()) {
      for (; count > 0 && !failed_; --count) read();
    }
  }

  void SkipLongs(int64_t count) {
    // Each ends at a byte whose top bit is clear, so eight bytes are counted at a time.
    constexpr uint64_t kLowBits = 0x0101010101010101;
    const char* at = at_;
    for (; count > 0 && end_ - at >= 8; at += 8) {
      uint64_t word = 0;
      std::memcpy(&word, at, sizeof(word));
      // Each byte counts the ends up to it.
      const uint64_t ends = (~word >> 7 & kLowBits) * kLowBits;
      if (count <= static_cast<int64_t>(ends >> 56)) {
        const uint64_t enough = (ends + (0x80 - count) * kLowBits) & kLowBits << 7;
        at_ = at + std::countr_zero(enough) / 8 + 1;
        return;
      }
      count -= static_cast<int64_t>(ends >> 56);
    }
    while (count > 0 && at != end_) count -= static_cast<uint8_t>(*at++) < 0x80 ? 1 : 0;
    at_ = at;
    if (count > 0) Fail();
  }

  /// Passes over pairs of a long and bytes.
  void SkipKeyedBytes(int64_t count) {
    for (const char* at = at_; count > 0; --count) {
      // The key and the length are a byte each, and the length is not negative.
      if (end_ - at >= 2 && (at[0] & 0x80) == 0 && (at[1] & 0x81) == 0) {
        const int64_t size = 2 + (static_cast<uint8_t>(at[1]) >> 1);
        if (size > end_ - at) return Fail();
        at += size;
        at_ = at;
      } else {
        Long();
        Bytes();
        at = at_;
      }
    }
  }

 private:
  static int64_t Unzigzag(uint64_t value) {
    return static_cast<int64_t>((value >> 1) ^ (~(value & 1) + 1));
  }

  template <typename T>
  T Raw() {
    T value{};
    const std::string_view bytes = Fixed(sizeof(T));
    if (bytes.size() == sizeof(T)) std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool failed_ = false;
};

}  // namespace calve::avro

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace calve::avro {

/// Inflates short deflate streams that bring their own Huffman codes. PyIceberg makes one of every
/// manifest entry, and libdeflate, built for long streams, spends most of its time on their codes.
/// Not thread-safe.
class SmallInflater {
 public:
  static constexpr size_t kMaxInput = 2048;

  /// The bytes written to `out`, all of which may be overwritten. Nothing where the stream is
  /// anything but one short, sound block that fits with room to spare: it may then still be valid.
  std::optional<size_t> Inflate(std::string_view stream, std::span<char> out);

 private:
  class Bits;

  // A short block has too few symbols for longer codes, so one look-up decodes any.
  static constexpr unsigned kMaxCodeBits = 11;
  static constexpr size_t kMaxLiteralSymbols = 286;
  static constexpr size_t kMaxDistanceSymbols = 30;

  struct Code {
    /// By the next bits of the stream.
    std::array<uint32_t, size_t{1} << kMaxCodeBits> entries;
    uint64_t mask = 0;
  };

  bool ReadCodes(Bits& stream);
  /// Reads up to 63 bytes past `lengths`.
  static bool Build(std::span<const uint8_t> lengths, const uint32_t* meanings, Code& code);
  std::optional<size_t> ReadSymbols(Bits& stream, std::span<char> out) const;

  Code literals_;
  Code distances_;
  /// A copy of the stream, with room to read past its end.
  std::array<char, kMaxInput + 64> input_{};
};

}  // namespace calve::avro

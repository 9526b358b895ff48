#pragma once

#include <cstdint>
#include <span>

namespace calve::read::parquet_format {

using Bytes = std::span<const uint8_t>;

/// How far past its last group an unpacker may read.
inline constexpr int kUnpackOverread = 16;

/// Widens `groups` groups of eight values, each `width` bits (1 to 32), lowest bit first. It uses
/// AVX2 where the processor has it.
void UnpackGroups(const uint8_t* packed, int width, int64_t groups, uint32_t* out);
/// The same on any processor.
void UnpackGroupsPortably(const uint8_t* packed, int width, int64_t groups, uint32_t* out);

/// Reads Parquet's mix of repeated and bit-packed runs. A view: the bytes must outlive it. A copy
/// goes on from the same place. Calls return false where the bytes end too soon.
class RleDecoder {
 public:
  static constexpr int kMaxBitWidth = 32;

  RleDecoder() = default;
  RleDecoder(Bytes bytes, int bit_width)
      : next_run_(bytes.data()), end_(bytes.data() + bytes.size()), width_(bit_width) {}
  /// For the retired BIT_PACKED encoding: one run with no header, in the opposite order of bits.
  static RleDecoder PackedFromTopBit(Bytes bytes, int bit_width);

  [[nodiscard]] bool Read(uint32_t* out, int64_t count);
  /// For values that fit a byte.
  [[nodiscard]] bool Read(uint8_t* out, int64_t count);
  [[nodiscard]] bool Skip(int64_t count);
  /// Skips `count` values if one run repeats `value` for all of them, and says whether it did.
  bool SkipRepeats(uint32_t value, int64_t count);

 private:
  bool StartRun();
  void Unpack(uint32_t* out, int64_t count);
  uint32_t UnpackOne();
  uint32_t UnpackOneFromTopBit();

  const uint8_t* next_run_ = nullptr;
  const uint8_t* end_ = nullptr;
  int width_ = 0;
  bool from_top_bit_ = false;
  int64_t left_in_run_ = 0;
  /// The start of a packed run; null in a repeated one.
  const uint8_t* packed_ = nullptr;
  int64_t packed_index_ = 0;
  uint32_t repeated_ = 0;
};

}  // namespace calve::read::parquet_format

#include "read/parquet/rle_decoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "read/columns/vectorised.h"

namespace calve::read::parquet_format {

RleDecoder RleDecoder::PackedFromTopBit(Bytes bytes, int bit_width) {
  RleDecoder decoder(bytes.last(0), bit_width);
  decoder.from_top_bit_ = true;
  decoder.packed_ = bytes.data();
  decoder.left_in_run_ = std::ssize(bytes) * 8 / bit_width;
  return decoder;
}

bool RleDecoder::StartRun() {
  while (left_in_run_ == 0) {
    uint64_t header = 0;
    for (int shift = 0;; shift += 7) {
      if (next_run_ == end_ || shift > 28) return false;
      const uint8_t byte = *next_run_++;
      header |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    const auto length = static_cast<int64_t>(header >> 1);
    const int64_t available = end_ - next_run_;
    const bool is_packed = (header & 1) != 0;
    repeated_ = 0;
    packed_ = nullptr;
    if (is_packed && width_ > 0) {
      // Some writers leave out the padding of the last group.
      const int64_t size = std::min(length * width_, available);
      packed_ = next_run_;
      packed_index_ = 0;
      left_in_run_ = size < available ? length * 8 : size * 8 / width_;
      next_run_ += size;
    } else {
      const int size = (width_ + 7) / 8;
      if (size > available) return false;
      for (int i = 0; i < size; ++i) repeated_ |= uint32_t{*next_run_++} << (8 * i);
      left_in_run_ = is_packed ? length * 8 : length;
    }
  }
  return true;
}

uint32_t RleDecoder::UnpackOne() {
  const int64_t bit = packed_index_++ * width_;
  const uint8_t* from = packed_ + bit / 8;
  uint64_t word = 0;
  if (end_ - from >= 8) {
    std::memcpy(&word, from, 8);
  } else {
    std::memcpy(&word, from, end_ - from);
  }
  return static_cast<uint32_t>(word >> (bit % 8) & ((uint64_t{1} << width_) - 1));
}

uint32_t RleDecoder::UnpackOneFromTopBit() {
  const int64_t first = packed_index_++ * width_;
  uint32_t value = 0;
  for (int64_t bit = first; bit < first + width_; ++bit) {
    value = value << 1 | (packed_[bit / 8] >> (7 - bit % 8) & 1U);
  }
  return value;
}

void RleDecoder::Unpack(uint32_t* out, int64_t count) {
  uint32_t* const stop = out + count;
  while (from_top_bit_ && out < stop) *out++ = UnpackOneFromTopBit();
  while (out < stop && packed_index_ % 8 != 0) *out++ = UnpackOne();
  if (int64_t groups = (stop - out) / 8; groups > 0) {
    const uint8_t* from = packed_ + packed_index_ / 8 * width_;
    const int64_t safe_bytes = end_ - from - kUnpackOverread;
    if (groups * width_ > safe_bytes) groups = std::max<int64_t>(safe_bytes, 0) / width_;
    UnpackGroups(from, width_, groups, out);
    out += groups * 8;
    packed_index_ += groups * 8;
  }
  while (out < stop) *out++ = UnpackOne();
}

__attribute__((flatten)) bool RleDecoder::Read(uint32_t* out, int64_t count) {
  // Filling a constant number takes no branch, and the next run overwrites the surplus.
  constexpr int64_t kShortRun = 32;
  while (count > 0) {
    if (!StartRun()) return false;
    const int64_t taken = std::min(count, left_in_run_);
    if (packed_) {
      Unpack(out, taken);
    } else if (taken <= kShortRun && count >= kShortRun) {
      std::fill_n(out, kShortRun, repeated_);
    } else {
      std::fill_n(out, taken, repeated_);
    }
    out += taken;
    count -= taken;
    left_in_run_ -= taken;
  }
  return true;
}

bool RleDecoder::Read(uint8_t* out, int64_t count) {
  constexpr int64_t kLongRun = 128;
  std::array<uint32_t, 1024> wide;
  while (count > 0) {
    if (!StartRun()) return false;
    int64_t taken = std::min(count, left_in_run_);
    if (!packed_ && taken >= kLongRun) {
      std::fill_n(out, taken, static_cast<uint8_t>(repeated_));
      left_in_run_ -= taken;
    } else {
      // Short runs go in one call, which soon ends in case a long run follows.
      taken = std::min({count, std::max(taken, kLongRun), std::ssize(wide)});
      if (!Read(wide.data(), taken)) return false;
      Vectorised([=, from = wide.data()] { std::copy_n(from, taken, out); });
    }
    out += taken;
    count -= taken;
  }
  return true;
}

bool RleDecoder::Skip(int64_t count) {
  while (count > 0) {
    if (!StartRun()) return false;
    const int64_t taken = std::min(count, left_in_run_);
    packed_index_ += taken;
    count -= taken;
    left_in_run_ -= taken;
  }
  return true;
}

bool RleDecoder::SkipRepeats(uint32_t value, int64_t count) {
  if (!StartRun() || packed_ || repeated_ != value || left_in_run_ < count) return false;
  left_in_run_ -= count;
  return true;
}

}  // namespace calve::read::parquet_format

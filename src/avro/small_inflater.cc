#include "avro/small_inflater.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>

// The format is that of RFC 1951, section 3.2.
namespace calve::avro {
namespace {

// An entry of a code holds, from its lowest byte up: the bits of the symbol with its extra bits,
// those of the symbol alone with two flags, and in two bytes the value that the extra bits add to.
constexpr uint32_t kIsLiteral = 0x8000;
constexpr uint32_t kEndsBlock = 0x4000;
constexpr size_t kLongestMatch = 258;

constexpr uint32_t Meaning(uint32_t base, uint32_t extra_bits) { return base << 16 | extra_bits; }

// Lengths and distances alike: each `group` of symbols, after the first two, has one more bit.
constexpr void FillRanges(std::span<uint32_t> meanings, uint32_t base, uint32_t group) {
  for (uint32_t i = 0; i < meanings.size(); ++i) {
    const uint32_t extra_bits = std::max(i / group, 1U) - 1;
    meanings[i] = Meaning(base, extra_bits);
    base += 1U << extra_bits;
  }
}

constexpr auto kLiteralMeanings = [] {
  std::array<uint32_t, 286> meanings{};
  for (uint32_t byte = 0; byte < 256; ++byte) meanings[byte] = Meaning(byte, 0) | kIsLiteral;
  meanings[256] = kEndsBlock;
  FillRanges(std::span(meanings).subspan(257), 3, 4);
  meanings.back() = Meaning(kLongestMatch, 0);
  return meanings;
}();

constexpr auto kDistanceMeanings = [] {
  std::array<uint32_t, 30> meanings{};
  FillRanges(meanings, 1, 2);
  return meanings;
}();

// The code of the other codes' lengths. Its values are a count, under the length to be repeated.
constexpr uint32_t kLastLength = 16;
constexpr auto kRunMeanings = [] {
  std::array<uint32_t, 19> meanings{};
  for (uint32_t length = 0; length < 16; ++length) meanings[length] = Meaning(length << 8 | 1, 0);
  meanings[16] = Meaning(kLastLength << 8 | 3, 2);
  meanings[17] = Meaning(3, 3);
  meanings[18] = Meaning(11, 7);
  return meanings;
}();
constexpr std::array<uint8_t, 19> kRunOrder = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                               11, 4,  12, 3, 13, 2, 14, 1, 15};

// Codes are numbered from their first bit, which the stream puts lowest.
template <unsigned Width>
constexpr auto kReversed = [] {
  std::array<uint16_t, size_t{1} << Width> reversed{};
  for (size_t i = 1; i < reversed.size(); ++i) {
    reversed[i] = static_cast<uint16_t>(reversed[i >> 1] >> 1 | (i & 1) << (Width - 1));
  }
  return reversed;
}();

constexpr size_t kGroup = 64;

// A bit for each of `kGroup` bytes. Sorting symbols by length, one at a time, costs twice as much.
uint64_t WhereEqual(const uint8_t* bytes, uint32_t value) {
  uint64_t found = 0;
#ifdef __SSE2__
  const __m128i wanted = _mm_set1_epi8(static_cast<char>(value));
#pragma GCC unroll 4
  for (size_t i = 0; i < kGroup; i += sizeof(wanted)) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + i));
    found |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(some, wanted))) << i;
  }
#else
  for (size_t i = 0; i < kGroup; ++i) found |= static_cast<uint64_t>(bytes[i] == value) << i;
#endif
  return found;
}

}  // namespace

class SmallInflater::Bits {
 public:
  Bits(const char* start, size_t size) : next_(start), end_(start + size) {}

  /// Makes at least 56 bits ready. False once the stream has been overrun by far.
  bool Refill() {
    uint64_t word = 0;
    std::memcpy(&word, next_, sizeof(word));
    bits_ |= word << (ready_ & 63);
    next_ += (~ready_ & 63) >> 3;
    ready_ |= 56;
    return next_ <= end_ + sizeof(word);
  }

  bool overrun() const { return next_ - ((ready_ & 63) >> 3) > end_; }
  uint32_t Peek(const uint32_t* entries, uint64_t mask) const { return entries[bits_ & mask]; }

  /// Only the low six bits of `ready_` count, so a whole entry can stand for its length.
  void Drop(uint32_t count) {
    bits_ >>= count & 63;
    ready_ -= count;
  }

  uint32_t Take(uint32_t count) {
    const auto value = static_cast<uint32_t>(bits_ & ((uint64_t{1} << count) - 1));
    Drop(count);
    return value;
  }

  /// Consumes the entry's symbol and extra bits.
  uint32_t TakeValue(uint32_t entry) {
    const uint64_t both = bits_ & ~(~uint64_t{0} << (entry & 63));
    Drop(entry);
    return (entry >> 16) + static_cast<uint32_t>(both >> (entry >> 8 & 63));
  }

 private:
  const char* next_;
  const char* end_;
  uint64_t bits_ = 0;
  uint32_t ready_ = 0;
};

std::optional<size_t> SmallInflater::Inflate(std::string_view stream, std::span<char> out) {
  constexpr uint32_t kLastBlockWithCodes = 0b101;
  if (stream.empty() || stream.size() > kMaxInput || (stream[0] & 7) != kLastBlockWithCodes) {
    return std::nullopt;
  }
  std::memcpy(input_.data(), stream.data(), stream.size());
  Bits bits(input_.data(), stream.size());
  bits.Refill();
  bits.Drop(3);
  if (!ReadCodes(bits)) return std::nullopt;
  const std::optional<size_t> size = ReadSymbols(bits, out);
  return bits.overrun() ? std::nullopt : size;
}

bool SmallInflater::ReadCodes(Bits& stream) {
  Bits bits = stream;  // Stores of bytes could alias `stream`, and would keep it out of registers.
  const size_t literal_count = 257 + bits.Take(5);
  const size_t distance_count = 1 + bits.Take(5);
  const size_t run_count = 4 + bits.Take(4);
  if (literal_count > kMaxLiteralSymbols || distance_count > kMaxDistanceSymbols) return false;
  std::array<uint8_t, kGroup> run_lengths{};
  for (size_t i = 0; i < run_count; ++i) {
    if (i % 16 == 0) bits.Refill();
    run_lengths[kRunOrder[i]] = static_cast<uint8_t>(bits.Take(3));
  }
  Code& runs = distances_;
  if (!Build({run_lengths.data(), kRunOrder.size()}, kRunMeanings.data(), runs)) return false;

  // Every run writes eight lengths, with no branch. Only zeros run for longer.
  std::array<uint8_t, kMaxLiteralSymbols + kGroup> lengths{};
  const size_t total = literal_count + distance_count;
  const uint64_t mask = runs.mask;
  bits.Refill();
  uint32_t entry = bits.Peek(runs.entries.data(), mask);
  if (entry >> 24 == kLastLength) return false;
  size_t at = 0;
  uint64_t length = 0;
  const auto read_run = [&] {
    const uint64_t given = entry >> 24;
    length = (given | (length & -(given / kLastLength))) % kLastLength;
    const uint64_t eight = length * 0x0101010101010101;
    const size_t count = bits.TakeValue(entry) & 0xFF;
    entry = bits.Peek(runs.entries.data(), mask);
    std::memcpy(&lengths[at], &eight, sizeof(eight));
    at += count;
    return at < total;
  };
  // NOLINTNEXTLINE(misc-redundant-expression): three runs leave enough bits to look ahead.
  while (read_run() && read_run() && read_run()) {
    if (!bits.Refill()) return false;
  }
  stream = bits;
  return at == total &&
         Build({lengths.data(), literal_count}, kLiteralMeanings.data(), literals_) &&
         Build({&lengths[literal_count], distance_count}, kDistanceMeanings.data(), distances_);
}

// False unless the lengths make a complete code, so that every entry is a symbol.
bool SmallInflater::Build(std::span<const uint8_t> lengths, const uint32_t* meanings, Code& code) {
  constexpr uint32_t kFull = 1U << kMaxCodeBits;
  const auto with_length = [&](size_t first, uint32_t length) {
    const size_t left = lengths.size() - first;
    return WhereEqual(&lengths[first], length) & (left < kGroup ? (1ULL << left) - 1 : ~0ULL);
  };
  uint32_t* const entries = code.entries.data();
  uint32_t next_code = 0;
  size_t placed = 0;
  // The table doubles with each length, which repeats the entries of all shorter codes.
  for (uint32_t length = 1; length <= kMaxCodeBits && next_code < kFull; ++length) {
    const size_t half = size_t{1} << (length - 1);
    if (next_code > 0) std::memmove(entries + half, entries, half * sizeof(uint32_t));
    code.mask = 2 * half - 1;
    for (size_t first = 0; first < lengths.size(); first += kGroup) {
      for (uint64_t found = with_length(first, length); found != 0; found &= found - 1) {
        if (next_code == kFull) return false;
        entries[kReversed<kMaxCodeBits>[next_code]] =
            meanings[first + std::countr_zero(found)] + (length << 8 | length);
        next_code += kFull >> length;
        ++placed;
      }
    }
  }
  for (size_t first = 0; first < lengths.size(); first += kGroup) {
    placed += std::popcount(with_length(first, 0));
  }
  return next_code == kFull && placed == lengths.size();
}

std::optional<size_t> SmallInflater::ReadSymbols(Bits& stream, std::span<char> out) const {
  constexpr size_t kChunk = 16;
  constexpr size_t kMostInOneTurn = 3 + kLongestMatch + kChunk;
  Bits bits = stream;
  const uint32_t* const literals = literals_.entries.data();
  const uint64_t literal_mask = literals_.mask;
  const uint64_t distance_mask = distances_.mask;
  if (out.size() <= kMostInOneTurn) return std::nullopt;
  char* const start = out.data();
  const char* const limit = start + out.size() - kMostInOneTurn;
  char* at = start;
  // Each entry is looked up before the branch that decides on the one before, which is often
  // mispredicted.
  bits.Refill();
  uint32_t entry = bits.Peek(literals, literal_mask);
  const auto read_literal = [&] {
    Bits after = bits;
    after.Drop(entry);
    const uint32_t next = after.Peek(literals, literal_mask);
    if ((entry & kIsLiteral) == 0) return false;
    *at++ = static_cast<char>(entry >> 16);
    bits = after;
    entry = next;
    return true;
  };
  while (bits.Refill() && at < limit) {
    // NOLINTNEXTLINE(misc-redundant-expression): three literals leave enough bits for a length.
    if (read_literal() && read_literal() && read_literal() && read_literal()) continue;
    const size_t length = bits.TakeValue(entry);
    if ((entry & kEndsBlock) != 0) {
      stream = bits;
      return at - start;
    }
    bits.Refill();
    const size_t distance = bits.TakeValue(bits.Peek(distances_.entries.data(), distance_mask));
    entry = bits.Peek(literals, literal_mask);
    if (distance > static_cast<size_t>(at - start)) break;
    const char* const from = at - distance;
    if (length <= std::min(distance, kChunk)) {
      std::memmove(at, from, kChunk);
    } else if (distance >= kChunk) {
      for (size_t i = 0; i < length; i += kChunk) std::memcpy(at + i, from + i, kChunk);
    } else {
      for (size_t i = 0; i < length; ++i) at[i] = from[i];
    }
    at += length;
  }
  return std::nullopt;
}

}  // namespace calve::avro

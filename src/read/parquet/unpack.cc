#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "read/parquet/rle_decoder.h"

namespace calve::read::parquet_format {

static_assert(std::endian::native == std::endian::little, "the decoders assume little-endian");

void UnpackGroupsPortably(const uint8_t* packed, int width, int64_t groups, uint32_t* out) {
  const uint64_t mask = (uint64_t{1} << width) - 1;
  for (int64_t group = 0; group < groups; ++group, packed += width) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      uint64_t word = 0;
      std::memcpy(&word, packed + i * width / 8, sizeof(word));
      *out++ = static_cast<uint32_t>(word >> (i * width % 8) & mask);
    }
  }
}

#ifdef __x86_64__
namespace {

// A value and the up to seven bits before it must fit one 32-bit lane.
constexpr int kMaxVectorWidth = 25;

// For each of a group's values: the four bytes that hold it, counted from where its half of the
// register is loaded, and its first bit in them.
struct Layout {
  std::array<uint8_t, 32> bytes;
  std::array<uint32_t, 8> shifts;
};

constexpr auto kLayouts = [] {
  std::array<Layout, kMaxVectorWidth + 1> layouts{};
  for (int width = 1; width <= kMaxVectorWidth; ++width) {
    for (int i = 0; i < 8; ++i) {
      const int first_byte = i * width / 8 - (i < 4 ? 0 : width / 2);
      for (int b = 0; b < 4; ++b) {
        layouts[width].bytes[4 * i + b] = static_cast<uint8_t>(first_byte + b);
      }
      layouts[width].shifts[i] = i * width % 8;
    }
  }
  return layouts;
}();

__attribute__((target("avx2"))) void UnpackWithAvx2(const uint8_t* packed, int width,
                                                    int64_t groups, uint32_t* out) {
  const Layout& layout = kLayouts[width];
  const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(layout.bytes.data()));
  const __m256i shifts = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(layout.shifts.data()));
  const __m256i mask = _mm256_set1_epi32((1 << width) - 1);
  for (int64_t group = 0; group < groups; ++group, packed += width, out += 8) {
    const __m256i halves = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + width / 2),
                                               reinterpret_cast<const __m128i*>(packed));
    const __m256i values =
        _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(halves, bytes), shifts), mask);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), values);
  }
}

}  // namespace
#endif

void UnpackGroups(const uint8_t* packed, int width, int64_t groups, uint32_t* out) {
#ifdef __x86_64__
  if (width <= kMaxVectorWidth && __builtin_cpu_supports("avx2")) {
    return UnpackWithAvx2(packed, width, groups, out);
  }
#endif
  UnpackGroupsPortably(packed, width, groups, out);
}

}  // namespace calve::read::parquet_format

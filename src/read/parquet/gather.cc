#include "read/parquet/gather.h"

#include <array>
#include <cstring>
#include <type_traits>

namespace calve::read::parquet_format {
namespace {

constexpr int64_t kLongRun = 32;

// Moves in one instruction, where a 128-bit integer takes two.
using SixteenBytes = uint8_t __attribute__((vector_size(16)));

// Loads eight values before it stores any, which the compiler may not do, and which beats AVX2's
// gather instructions.
template <typename Value>
void GatherAs(const uint8_t* values, std::span<const uint32_t> indices, auto base, uint8_t* out) {
  constexpr size_t kAtOnce = 8;
  const auto load = [=](size_t i) {
    Value value;
    std::memcpy(&value, values + size_t{indices[i] - base} * sizeof(Value), sizeof(Value));
    return value;
  };
  const auto store = [=](size_t i, Value value) {
    std::memcpy(out + i * sizeof(Value), &value, sizeof(Value));
  };
  size_t i = 0;
  for (; i + kAtOnce <= indices.size(); i += kAtOnce) {
    std::array<Value, kAtOnce> loaded;
#pragma GCC unroll 8
    for (size_t k = 0; k < kAtOnce; ++k) loaded[k] = load(i + k);
#pragma GCC unroll 8
    for (size_t k = 0; k < kAtOnce; ++k) store(i + k, loaded[k]);
  }
  for (; i < indices.size(); ++i) store(i, load(i));
}

void GatherFrom(const uint8_t* values, size_t width, std::span<const uint32_t> indices, auto base,
                uint8_t* out) {
  if (width == 1) return GatherAs<uint8_t>(values, indices, base, out);
  if (width == 2) return GatherAs<uint16_t>(values, indices, base, out);
  if (width == 4) return GatherAs<uint32_t>(values, indices, base, out);
  if (width == 8) return GatherAs<uint64_t>(values, indices, base, out);
  if (width == 16) return GatherAs<SixteenBytes>(values, indices, base, out);
  for (const uint32_t index : indices) {
    std::memcpy(out, values + size_t{index - base} * width, width);
    out += width;
  }
}

}  // namespace

void Gather(const uint8_t* values, size_t width, std::span<const uint32_t> indices, uint8_t* out) {
  GatherFrom(values, width, indices, std::integral_constant<uint32_t, 0>(), out);
}

void Pick(const uint8_t* values, size_t width, const Selection& wanted, uint8_t* out) {
  const std::span<const uint32_t> picks(wanted.picks, wanted.count);
  if ((wanted.total - wanted.count) * kLongRun > wanted.total)
    return GatherFrom(values, width, picks, wanted.base, out);
  // Few are left out, so the rest lie in long runs.
  for (size_t first = 0, end = 0; first < picks.size(); first = end) {
    const auto runs_to = [&](size_t last) {
      return last < picks.size() && picks[last] - picks[first] == last - first;
    };
    for (end = first + 1; runs_to(end + 7);) end += 8;
    while (runs_to(end)) ++end;
    std::memcpy(out + first * width, values + size_t{picks[first] - wanted.base} * width,
                (end - first) * width);
  }
}

}  // namespace calve::read::parquet_format

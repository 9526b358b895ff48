#include "output/scalar_text.h"

#include <fmt/compile.h>

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <utility>

#include "format/time_units.h"

namespace calve::output {
namespace {

// Enough for any 128-bit integer or double.
constexpr size_t kNumberRoom = 48;
using NumberText = fmt::basic_memory_buffer<char, kNumberRoom>;

constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

struct Divided {
  int64_t quotient;
  uint64_t remainder;
};

template <int64_t kDivisor>
Divided FloorDivide(int64_t value) {
  return {format::FloorDiv(value, kDivisor),
          static_cast<uint64_t>(format::FloorMod(value, kDivisor))};
}

// Constant divisors spare a division instruction for each value.
Divided SplitSeconds(int64_t ticks, int digits) {
  switch (digits) {
    case 3:
      return FloorDivide<1'000>(ticks);
    case 6:
      return FloorDivide<1'000'000>(ticks);
    case 9:
      return FloorDivide<1'000'000'000>(ticks);
    default:
      return {ticks, 0};
  }
}

uint64_t Magnitude(int64_t value) {
  return value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

// Writes the sign, and gives the whole seconds, as an unsigned number, and the fraction.
std::pair<uint64_t, uint64_t> AppendSignAndSplit(int64_t ticks, int digits, TextBuffer& out) {
  const uint64_t per_second = kPowersOfTen[digits];
  if (ticks < 0) out.Append('-');
  return {Magnitude(ticks) / per_second, Magnitude(ticks) % per_second};
}

constexpr auto kDigitPairs = [] {
  std::array<char, 200> pairs{};
  for (int i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

// Writes the last `count` digits of `value`, and gives the rest.
uint64_t PutLastDigits(uint64_t value, int count, char* at) {
  for (; count >= 2; count -= 2, value /= 100) {
    std::memcpy(at + count - 2, &kDigitPairs[2 * (value % 100)], 2);
  }
  if (count == 0) return value;
  *at = static_cast<char>('0' + value % 10);
  return value / 10;
}

char* PutDigits(uint64_t value, int count, char* at) {
  PutLastDigits(value, count, at);
  return at + count;
}

// With no branch. Zero has one digit, and 1233 / 4096 is the logarithm of 2.
int CountDigits(uint64_t value) {
  value |= 1U;
  const int fewer = static_cast<int>(std::bit_width(value)) * 1233 / 4096;
  return fewer + (value >= kPowersOfTen[fewer] ? 1 : 0);
}

// Writes ":07" or "-12".
char* PutPart(char separator, uint32_t value, char* at) {
  at[0] = separator;
  std::memcpy(at + 1, &kDigitPairs[2 * value], 2);
  return at + 3;
}

void AppendFraction(uint64_t fraction, int digits, TextBuffer& out) {
  if (digits == 0) return;
  out.Append('.');
  out.Advance(PutDigits(fraction, digits, out.Reserve(digits)));
}

void AppendClock(uint64_t seconds, TextBuffer& out) {
  const uint64_t hours = seconds / 3600;
  if (hours < 10) out.Append('0');
  AppendInteger(hours, out);
  out.Advance(PutPart(':', seconds % 60, PutPart(':', seconds / 60 % 60, out.Reserve(6))));
}

template <typename Real>
void AppendShortest(Real value, TextBuffer& out) {
  if (std::isnan(value)) return out.Append("NaN");
  if (std::isinf(value)) return out.Append(value < 0 ? "-Infinity" : "Infinity");
  NumberText text;
  fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), value);
  out.Append({text.data(), text.size()});
  const bool looks_whole = std::ranges::none_of(text, [](char c) { return c == '.' || c == 'e'; });
  if (looks_whole) out.Append(".0");
}

[[gnu::noinline]] void AppendAnyDecimal(format::Int128 unscaled, int scale, TextBuffer& out) {
  NumberText text;
  if (const auto narrow = static_cast<int64_t>(unscaled); narrow == unscaled) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), narrow);
  } else {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), unscaled);
  }
  AppendDecimal(std::string_view(text.data(), text.size()), scale, out);
}

}  // namespace

void AppendInteger(int64_t value, TextBuffer& out) {
  if (value < 0) out.Append('-');
  AppendInteger(Magnitude(value), out);
}

void AppendInteger(uint64_t value, TextBuffer& out) {
  out.Advance(PutDigits(value, CountDigits(value), out.Reserve(kNumberRoom)));
}

void AppendReal(float value, TextBuffer& out) { AppendShortest(value, out); }
void AppendReal(double value, TextBuffer& out) { AppendShortest(value, out); }

void AppendDecimal(format::Int128 unscaled, int scale, TextBuffer& out) {
  const auto narrow = static_cast<int64_t>(unscaled);
  if (narrow == unscaled && scale > 0 && scale < std::ssize(kPowersOfTen)) {
    char* at = out.Reserve(kNumberRoom);
    *at = '-';
    at += narrow < 0 ? 1 : 0;
    const int whole = std::max(CountDigits(Magnitude(narrow)) - scale, 1);
    PutLastDigits(PutLastDigits(Magnitude(narrow), scale, at + whole + 1), whole, at);
    at[whole] = '.';
    return out.Advance(at + whole + 1 + scale);
  }
  AppendAnyDecimal(unscaled, scale, out);
}

void AppendDecimal(std::string_view unscaled, int scale, TextBuffer& out) {
  if (scale <= 0) {
    out.Append(unscaled);
    if (unscaled != "0") out.Repeat('0', Magnitude(scale));
    return;
  }
  const auto fraction = static_cast<size_t>(scale);
  char* at = out.Reserve(unscaled.size() + fraction + 2);
  if (unscaled.front() == '-') {
    *at++ = '-';
    unscaled.remove_prefix(1);
  }
  if (unscaled.size() <= fraction) {
    *at++ = '0';
    *at++ = '.';
    at = std::fill_n(at, fraction - unscaled.size(), '0');
  }
  for (size_t i = 0; i < unscaled.size(); ++i) {
    if (i > 0 && unscaled.size() - i == fraction) *at++ = '.';
    *at++ = unscaled[i];
  }
  out.Advance(at);
}

void AppendDate(int64_t days, TextBuffer& out) {
  constexpr int64_t kFirstOfYear0 = -719'528;
  constexpr int64_t kLastOfYear9999 = 2'932'896;
  if (days >= kFirstOfYear0 && days <= kLastOfYear9999) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    char* const at = PutDigits(int{date.year()}, 4, out.Reserve(10));
    return out.Advance(
        PutPart('-', unsigned{date.day()}, PutPart('-', unsigned{date.month()}, at)));
  }
  const auto [year, month, day] = format::CivilFromDays(days);
  out.Append(year < 0 ? '-' : '+');
  if (Magnitude(year) <= 9999) {
    out.Advance(PutDigits(Magnitude(year), 4, out.Reserve(4)));
  } else {
    AppendInteger(Magnitude(year), out);
  }
  out.Advance(PutPart('-', day, PutPart('-', month, out.Reserve(6))));
}

void AppendTime(int64_t ticks, int digits, TextBuffer& out) {
  const auto [seconds, fraction] = AppendSignAndSplit(ticks, digits, out);
  AppendClock(seconds, out);
  AppendFraction(fraction, digits, out);
}

void AppendTimestamp(int64_t ticks, int digits, bool is_utc, TextBuffer& out) {
  const auto [seconds, fraction] = SplitSeconds(ticks, digits);
  const auto [days, second_of_day] = FloorDivide<format::kSecondsPerDay>(seconds);
  AppendDate(days, out);
  out.Append('T');
  AppendClock(second_of_day, out);
  AppendFraction(fraction, digits, out);
  if (is_utc) out.Append("+00:00");
}

void AppendInterval(int32_t months, int32_t days, int64_t ticks, int digits, TextBuffer& out) {
  out.Append('P');
  for (const auto& [count, unit] : {std::pair(months, 'M'), std::pair(days, 'D')}) {
    if (count == 0) continue;
    AppendInteger(int64_t{count}, out);
    out.Append(unit);
  }
  if (ticks == 0 && (months != 0 || days != 0)) return;
  out.Append('T');
  const auto [seconds, fraction] = AppendSignAndSplit(ticks, digits, out);
  AppendInteger(seconds, out);
  if (fraction != 0) AppendFraction(fraction, digits, out);
  out.Append('S');
}

void AppendHex(std::string_view bytes, TextBuffer& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  char* at = out.Reserve(2 * bytes.size());
  for (const char c : bytes) {
    *at++ = kDigits[static_cast<uint8_t>(c) >> 4U];
    *at++ = kDigits[static_cast<uint8_t>(c) & 15U];
  }
  out.Advance(at);
}

void AppendUuid(std::string_view bytes, TextBuffer& out) {
  for (const size_t group : {4, 2, 2, 2}) {
    AppendHex(bytes.substr(0, group), out);
    out.Append('-');
    bytes.remove_prefix(group);
  }
  AppendHex(bytes, out);
}

}  // namespace calve::output

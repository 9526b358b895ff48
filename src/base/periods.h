#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "calve/period.h"

// Turns tests of a date into ranges of time. Every time here counts seconds since 1970: a reading
// by some clock, and an instant by UTC.
namespace calve {

/// Times must lie within this of 1970, which is over 28,000 years.
inline constexpr int64_t kFarthestSecond = 900'000'000'000;

/// From a word such as `day` or `MONTHS`.
std::optional<Period> PeriodNamed(std::string_view word);

/// The readings from `start` to just before `end`.
struct Readings {
  int64_t start = 0;
  int64_t end = 0;
};

Readings PeriodAround(Period period, int64_t reading);
/// Nothing for a year that is out of range.
std::optional<Readings> YearNumbered(int64_t year);

/// The readings that `period` truncates to `reading`, or to just after it unless `is_exact`. Where
/// there are none, the range is empty and lies between those that give less and those that give
/// more.
Readings TruncatedTo(Period period, int64_t reading, bool is_exact);

/// Sorted, with neighbours joined and none empty.
std::vector<Readings> Merged(std::vector<Readings> ranges);

/// The instants at which a clock shows some reading or a later one: all from `first`, but for a gap
/// where it is set back over that reading. With no gap, the three are equal.
struct Onset {
  int64_t first = 0;
  int64_t gap_start = 0;
  int64_t gap_end = 0;

  bool has_gap() const { return gap_start != gap_end; }
};

/// An empty `offset` is UTC's.
Onset OnsetOf(int64_t reading, const UtcOffset& offset);

}  // namespace calve

#pragma once

#include <cstdint>
#include <functional>

namespace calve {

/// A span of the calendar or of the clock. A week starts on Monday.
enum class Period : uint8_t { kYear, kQuarter, kMonth, kWeek, kDay, kHour, kMinute, kSecond };

/// A zone: how many seconds its clocks are ahead of UTC, so many seconds after 1970.
using UtcOffset = std::function<int64_t(int64_t seconds)>;

}  // namespace calve

#pragma once

#include <span>

#include "expr/sql_logic.h"

// Tests of a `DatePart`, as ranges of its column, which then prune as any other does.
namespace calve::expr {

/// The date of a moment, or of one that a string spells, by the clock of `zone`.
Result<Constant> DateOf(Constant moment, const TimeZone& zone);

/// Fails unless `column` is a date or a timestamp.
Result<DatePart> PartOf(const Operand& column, Period period, bool is_number);

/// `op` is from kLt to kEq, and `constant` is not null.
Result<Condition> CompareDatePart(Op op, const DatePart& part, const Constant& constant,
                                  const TimeZone& zone);

/// None of `members` is null.
Result<Condition> IsDatePartIn(const DatePart& part, std::span<const Constant* const> members,
                               const TimeZone& zone);

}  // namespace calve::expr

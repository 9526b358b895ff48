#include "expr/date_tests.h"

#include <array>
#include <cstdlib>

#include "base/periods.h"
#include "expr/conversion.h"

namespace calve::expr {
namespace {

// The readings for which `part` equals `constant`, as in `TruncatedTo`.
Result<Readings> ReadingsOf(const DatePart& part, const Constant& constant, const TimeZone& zone) {
  using Place = Converted::Place;
  const auto type = part.is_number ? format::TypeId::kLong : format::TypeId::kTimestamp;
  ARROW_ASSIGN_OR_RAISE(const Converted converted,
                        Convert(constant, *format::Primitive(type), zone));
  const Status too_far = Status::Invalid("the date is out of range");
  if (!converted.value.is_integer()) return too_far;
  const bool is_exact = converted.place == Place::kExactly;
  const int64_t value = converted.value.integer();
  if (part.is_number) {
    const std::optional<Readings> year = YearNumbered(value);
    if (!year) return too_far;
    if (is_exact) return *year;
    const int64_t edge = converted.place == Place::kJustAbove ? year->end : year->start;
    return Readings{edge, edge};
  }
  const int64_t seconds = format::FloorDiv(value, format::kMicrosPerSecond);
  if (std::abs(seconds) > kFarthestSecond) return too_far;
  return TruncatedTo(part.period, seconds, is_exact && value % format::kMicrosPerSecond == 0);
}

// Whether the column's clock shows `reading`, or a later one.
Result<Condition> HasReached(const Term& term, int64_t reading, const TimeZone& zone) {
  const bool is_zoned = term.type->is_zoned();
  const auto is_from = [&](int64_t seconds) {
    const Constant time{
        .kind = is_zoned ? Constant::Kind::kInstant : Constant::Kind::kLocalTimestamp,
        .nanos = format::Int128{seconds} * format::kNanosPerSecond};
    return Compare(Op::kGtEq, term, time, zone);
  };
  const Onset onset = OnsetOf(reading, is_zoned ? zone.Offsets() : nullptr);
  ARROW_ASSIGN_OR_RAISE(Condition first, is_from(onset.first));
  if (!onset.has_gap()) return first;
  ARROW_ASSIGN_OR_RAISE(const Condition gap, is_from(onset.gap_start));
  ARROW_ASSIGN_OR_RAISE(const Condition again, is_from(onset.gap_end));
  return Join(Op::kOr, std::array{Join(Op::kAnd, std::array{first, gap.Negated()}), again});
}

Result<Condition> IsWithin(const Term& term, Readings range, const TimeZone& zone) {
  ARROW_ASSIGN_OR_RAISE(const Condition start, HasReached(term, range.start, zone));
  ARROW_ASSIGN_OR_RAISE(const Condition end, HasReached(term, range.end, zone));
  return Join(Op::kAnd, std::array{start, end.Negated()});
}

}  // namespace

Result<Constant> DateOf(Constant moment, const TimeZone& zone) {
  if (moment.kind == Constant::Kind::kNull) return moment;
  if (moment.kind == Constant::Kind::kString) {
    ARROW_ASSIGN_OR_RAISE(moment, ReadConstant(Constant::Kind::kLocalTimestamp, moment.text));
  }
  if (!moment.is_moment()) return Status::Invalid(moment.KindName(), " has no date");
  const format::Int128 local = moment.LocalNanos(zone);
  return Constant{.kind = Constant::Kind::kDate,
                  .nanos = local - format::FloorMod(local, kNanosPerDay)};
}

Result<DatePart> PartOf(const Operand& column, Period period, bool is_number) {
  const auto* term = std::get_if<Term>(&column);
  if (term == nullptr || !(term->type->is_timestamp() || term->type->id == format::TypeId::kDate)) {
    return Status::Invalid("a date function takes a column of dates or timestamps");
  }
  return DatePart{*term, period, is_number};
}

Result<Condition> CompareDatePart(Op op, const DatePart& part, const Constant& constant,
                                  const TimeZone& zone) {
  if (op == Op::kEq) return IsDatePartIn(part, std::array{&constant}, zone);
  ARROW_ASSIGN_OR_RAISE(const Readings equal, ReadingsOf(part, constant, zone));
  const int64_t edge = op == Op::kGtEq || op == Op::kLt ? equal.start : equal.end;
  ARROW_ASSIGN_OR_RAISE(const Condition reached, HasReached(part.term, edge, zone));
  return op == Op::kGtEq || op == Op::kGt ? reached : reached.Negated();
}

Result<Condition> IsDatePartIn(const DatePart& part, std::span<const Constant* const> members,
                               const TimeZone& zone) {
  std::vector<Readings> ranges;
  for (const Constant* member : members) {
    ARROW_ASSIGN_OR_RAISE(ranges.emplace_back(), ReadingsOf(part, *member, zone));
  }
  std::vector<Condition> alternatives;
  for (const Readings& range : Merged(std::move(ranges))) {
    ARROW_ASSIGN_OR_RAISE(alternatives.emplace_back(), IsWithin(part.term, range, zone));
  }
  if (alternatives.empty()) return Condition{False(), Predicate(Op::kNotNull, part.term)};
  return Join(Op::kOr, alternatives);
}

}  // namespace calve::expr

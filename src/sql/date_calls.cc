#include "sql/date_calls.h"

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <unordered_map>

#include "base/periods.h"

namespace calve::sql {
namespace {

constexpr std::pair<const char*, Period> kCalendarFunctions[] = {
    {"year", Period::kYear},       {"quarter", Period::kQuarter}, {"month", Period::kMonth},
    {"monthname", Period::kMonth}, {"last_day", Period::kMonth},  {"isoyear", Period::kWeek},
    {"week", Period::kWeek},       {"weekofyear", Period::kWeek}, {"yearweek", Period::kWeek},
    {"day", Period::kDay},         {"dayofmonth", Period::kDay},  {"dayofweek", Period::kDay},
    {"dayofyear", Period::kDay},   {"dayname", Period::kDay},     {"isodow", Period::kDay},
    {"weekday", Period::kDay},     {"hour", Period::kHour}};

bool HasPeriods(duckdb::ClientContext& context, const duckdb::LogicalType& type) {
  using enum duckdb::LogicalTypeId;
  if (type.id() != TIMESTAMP_TZ) return type.id() == DATE || type.id() == TIMESTAMP;
  duckdb::Value calendar;
  return !context.TryGetCurrentSetting("Calendar", calendar) || calendar.ToString() == "gregorian";
}

std::optional<DateCall> AnyDateCall(duckdb::ClientContext& context,
                                    duckdb::BoundFunctionExpression& call) {
  auto& arguments = call.GetChildrenMutable();
  if (duckdb::BoundCastExpression::IsCast(call)) {
    const duckdb::LogicalType& from = arguments[0]->GetReturnType();
    if (call.GetReturnType() == duckdb::LogicalType::DATE) {
      return DateCall{arguments.data(), Period::kDay, true};
    }
    // As where a date meets `current_date - INTERVAL 1 DAY`.
    const bool widens =
        from == duckdb::LogicalType::DATE && call.GetReturnType() == duckdb::LogicalType::TIMESTAMP;
    return widens ? DateCallOf(context, *arguments[0]) : std::nullopt;
  }
  const duckdb::Identifier& name = call.Function().GetName();
  if (arguments.size() == 1) {
    const auto* found = std::ranges::find_if(
        kCalendarFunctions, [&](const auto& entry) { return name == entry.first; });
    if (found == std::end(kCalendarFunctions)) return std::nullopt;
    return DateCall{arguments.data(), found->second, found->second == Period::kYear};
  }
  const bool truncates = name == "date_trunc" || name == "datetrunc";
  duckdb::Value unit;
  if (arguments.size() != 2 || (!truncates && name != "date_part" && name != "datepart") ||
      !arguments[0]->IsFoldable() ||
      !duckdb::ExpressionExecutor::TryEvaluateScalar(context, *arguments[0], unit)) {
    return std::nullopt;
  }
  const std::optional<Period> period = PeriodNamed(unit.ToString());
  if (!period) return std::nullopt;
  return DateCall{&arguments[1], *period, truncates || period == Period::kYear};
}

}  // namespace

std::optional<DateCall> DateCallOf(duckdb::ClientContext& context, duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return {};
  const std::optional<DateCall> call =
      AnyDateCall(context, expression.Cast<duckdb::BoundFunctionExpression>());
  return call && HasPeriods(context, (*call->input)->GetReturnType()) ? call : std::nullopt;
}

UtcOffset SessionZone(duckdb::ClientContext& context) {
  const auto ask = [&context](int64_t seconds) {
    const duckdb::Value reading =
        duckdb::Value::TIMESTAMPTZ(
            duckdb::timestamp_tz_t(seconds * duckdb::Interval::MICROS_PER_SEC))
            .CastAs(context, duckdb::LogicalType::TIMESTAMP);
    return reading.GetValueUnsafe<int64_t>() / duckdb::Interval::MICROS_PER_SEC - seconds;
  };
  // Each answer builds a calendar, so those of midnights are kept.
  return [ask, midnights = std::unordered_map<int64_t, int64_t>()](int64_t seconds) mutable {
    const auto at = [&](int64_t midnight) {
      if (!midnights.contains(midnight)) midnights.emplace(midnight, ask(midnight));
      return midnights.at(midnight);
    };
    const Readings day = PeriodAround(Period::kDay, seconds);
    return at(day.start) == at(day.end) ? at(day.start) : ask(seconds);
  };
}

}  // namespace calve::sql

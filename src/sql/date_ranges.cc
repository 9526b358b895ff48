#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <span>

#include "base/periods.h"
#include "sql/bound_scan.h"
#include "sql/date_calls.h"
#include "sql/translate.h"

namespace calve::sql {
namespace {

using duckdb::ExpressionType;
using Test = duckdb::unique_ptr<duckdb::Expression>;

constexpr int64_t kMicrosInSecond = duckdb::Interval::MICROS_PER_SEC;
constexpr int64_t kSecondsInDay = duckdb::Interval::SECS_PER_DAY;

Test Joined(bool is_and, Test left, Test right) {
  if (!left || !right) return nullptr;
  const auto type = is_and ? ExpressionType::CONJUNCTION_AND : ExpressionType::CONJUNCTION_OR;
  if (left->GetExpressionType() != type) {
    return duckdb::make_uniq<duckdb::BoundConjunctionExpression>(type, std::move(left),
                                                                 std::move(right));
  }
  left->Cast<duckdb::BoundConjunctionExpression>().GetChildrenMutable().push_back(std::move(right));
  return left;
}

// Tests of one call that rises, as tests of its input. Each is null where it has no such form.
class RangeMaker {
 public:
  RangeMaker(duckdb::ClientContext& context, duckdb::Expression& subject, const DateCall& call)
      : context_(context), subject_(subject), call_(call), input_(**call.input) {
    if (input_.GetReturnType() == duckdb::LogicalType::TIMESTAMP_TZ) zone_ = SessionZone(context);
  }

  Test Compare(ExpressionType comparison, const duckdb::Expression& constant) const {
    const std::optional<Readings> equal = ReadingsOf(constant);
    if (!equal) return nullptr;
    switch (comparison) {
      case ExpressionType::COMPARE_EQUAL:
        return Within(*equal, true);
      case ExpressionType::COMPARE_NOTEQUAL:
        return Within(*equal, false);
      case ExpressionType::COMPARE_LESSTHAN:
        return HasReached(equal->start, false);
      case ExpressionType::COMPARE_LESSTHANOREQUALTO:
        return HasReached(equal->end, false);
      case ExpressionType::COMPARE_GREATERTHAN:
        return HasReached(equal->end, true);
      case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
        return HasReached(equal->start, true);
      default:
        return nullptr;
    }
  }

  Test IsIn(std::span<const Test> members, bool outcome) const {
    std::vector<Readings> ranges;
    for (const Test& member : members) {
      const std::optional<Readings> equal = ReadingsOf(*member);
      if (!equal) return nullptr;
      ranges.push_back(*equal);
    }
    Test all;
    for (const Readings& range : Merged(std::move(ranges))) {
      Test one = Within(range, outcome);
      all = all ? Joined(!outcome, std::move(all), std::move(one)) : std::move(one);
    }
    return all;
  }

 private:
  // As in `TruncatedTo`.
  std::optional<Readings> ReadingsOf(const duckdb::Expression& constant) const {
    duckdb::Value value;
    if (!constant.IsFoldable() ||
        !duckdb::ExpressionExecutor::TryEvaluateScalar(context_, constant, value) ||
        value.IsNull()) {
      return std::nullopt;
    }
    if (value.type().IsNumeric()) {
      const auto year = value.DefaultTryCastAs(duckdb::LogicalType::BIGINT);
      if (!year || year->DefaultCastAs(value.type()) != value) return std::nullopt;
      return YearNumbered(year->GetValue<int64_t>());
    }
    const bool is_date = value.type() == duckdb::LogicalType::DATE;
    const int64_t units =
        is_date ? value.GetValueUnsafe<int32_t>() : value.GetValueUnsafe<int64_t>();
    const int64_t fraction = is_date ? 0 : units % kMicrosInSecond;
    const int64_t seconds =
        is_date ? units * kSecondsInDay : units / kMicrosInSecond - (fraction < 0 ? 1 : 0);
    if (std::abs(seconds) > kFarthestSecond) return std::nullopt;
    if (value.type() == duckdb::LogicalType::TIMESTAMP_TZ) return ReadingsOfInstant(value, seconds);
    return TruncatedTo(call_.period, seconds, fraction == 0);
  }

  // Near a change of clocks, only DuckDB can say at which instant it starts a period.
  std::optional<Readings> ReadingsOfInstant(const duckdb::Value& instant, int64_t seconds) const {
    if (!zone_) return std::nullopt;
    const Readings around = PeriodAround(call_.period, seconds + zone_(seconds));
    const Test at_start = duckdb::ExpressionIterator::ReplaceExpression(
        subject_, input_, *TimeAt(OnsetOf(around.start, zone_).first));
    duckdb::Value start;
    if (!duckdb::ExpressionExecutor::TryEvaluateScalar(context_, *at_start, start)) return {};
    if (start == instant && call_.period < Period::kHour) return around;
    if (zone_(seconds - kSecondsInDay) != zone_(seconds + kSecondsInDay)) return std::nullopt;
    return start == instant ? around : Readings{around.end, around.end};
  }

  // For a date, the first that starts no earlier.
  Test TimeAt(int64_t seconds) const {
    const int64_t midnight = PeriodAround(Period::kDay, seconds - 1).end;
    const duckdb::LogicalType& type = input_.GetReturnType();
    const bool is_date = type == duckdb::LogicalType::DATE;
    return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::Numeric(
        type, is_date ? midnight / kSecondsInDay : seconds * kMicrosInSecond));
  }

  Test HasReached(int64_t reading, bool outcome) const {
    const auto is_from = [&](int64_t seconds, bool wanted) {
      return duckdb::BoundComparisonExpression::Create(
          wanted ? ExpressionType::COMPARE_GREATERTHANOREQUALTO : ExpressionType::COMPARE_LESSTHAN,
          input_.Copy(), TimeAt(seconds));
    };
    const Onset onset = OnsetOf(reading, zone_);
    if (!onset.has_gap()) return is_from(onset.first, outcome);
    return Joined(
        !outcome,
        Joined(outcome, is_from(onset.first, outcome), is_from(onset.gap_start, !outcome)),
        is_from(onset.gap_end, outcome));
  }

  Test Within(Readings range, bool outcome) const {
    return Joined(outcome, HasReached(range.start, outcome), HasReached(range.end, !outcome));
  }

  duckdb::ClientContext& context_;
  const duckdb::Expression& subject_;
  const DateCall call_;
  const duckdb::Expression& input_;
  UtcOffset zone_;
};

// From `ts::date <= D`, DuckDB hints that `ts` is at most 24 hours past the start of D. That would
// lose the end of a day on which the clocks go back.
void AllowForLongDays(Test& filter) {
  if (filter->GetExpressionType() == ExpressionType::CONJUNCTION_AND) {
    return duckdb::ExpressionIterator::EnumerateChildren(*filter, AllowForLongDays);
  }
  const auto hint = duckdb::ExpressionFilter::GetOptionalFilterChild(*filter);
  if (!hint || hint->GetExpressionType() != ExpressionType::COMPARE_LESSTHANOREQUALTO) return;
  const auto& sides = hint->Cast<duckdb::BoundFunctionExpression>().GetChildren();
  const duckdb::Value* limit = ConstantOf(*sides[1]);
  if (limit == nullptr || limit->type() != duckdb::LogicalType::TIMESTAMP_TZ) return;
  const auto micros = limit->GetValueUnsafe<int64_t>();
  if (std::abs(micros / kMicrosInSecond) > kFarthestSecond) return;
  filter = duckdb::BoundComparisonExpression::Create(
      ExpressionType::COMPARE_LESSTHANOREQUALTO, sides[0]->Copy(),
      duckdb::make_uniq<duckdb::BoundConstantExpression>(
          duckdb::Value::Numeric(limit->type(), micros + kSecondsInDay * kMicrosInSecond)));
}

// Only the columns of calve's scans: others can hold infinities, whose year is null.
class DateTestRewriter {
 public:
  explicit DateTestRewriter(duckdb::ClientContext& context) : context_(context) {}

  void Visit(duckdb::LogicalOperator& node) {
    for (const auto& child : node.children) Visit(*child);
    if (const BoundScan* scan = ScanOf(node)) {
      const bool prunes = scan->source->options.prune;
      for (auto& entry : node.Cast<duckdb::LogicalGet>().table_filters) {
        Test& test = entry.Filter().Cast<duckdb::ExpressionFilter>().expr;
        AllowForLongDays(test);
        if (prunes) Rewrite(test);
      }
      if (!prunes) return;
      for (const duckdb::ColumnBinding& column : node.GetColumnBindings()) ours_.insert(column);
    } else if (ours_.empty()) {
      return;
    } else if (node.type == duckdb::LogicalOperatorType::LOGICAL_PROJECTION) {
      const auto columns = node.GetColumnBindings();
      for (size_t i = 0; i < node.expressions.size(); ++i) {
        if (IsOurs(*node.expressions[i])) ours_.insert(columns[i]);
      }
    } else if (node.type == duckdb::LogicalOperatorType::LOGICAL_FILTER) {
      for (Test& test : node.expressions) Rewrite(test);
    }
  }

 private:
  bool IsOurs(const duckdb::Expression& input) const {
    switch (input.GetExpressionClass()) {
      case duckdb::ExpressionClass::BOUND_REF:
        // The column of a scan's own filter.
        return true;
      case duckdb::ExpressionClass::BOUND_COLUMN_REF:
        return ours_.contains(input.Cast<duckdb::BoundColumnRefExpression>().Binding());
      case duckdb::ExpressionClass::BOUND_FUNCTION: {
        const auto& call = input.Cast<duckdb::BoundFunctionExpression>();
        return call.Function().GetName() == "struct_extract" && IsOurs(*call.GetChildren()[0]);
      }
      default:
        return false;
    }
  }

  std::optional<RangeMaker> MakerFor(duckdb::Expression& subject) const {
    const std::optional<DateCall> call = DateCallOf(context_, subject);
    if (!call || !call->rises || !IsOurs(**call->input)) return std::nullopt;
    return RangeMaker(context_, subject, *call);
  }

  Test AsRanges(duckdb::Expression& test) const {
    const ExpressionType type = test.GetExpressionType();
    if (type == ExpressionType::COMPARE_IN || type == ExpressionType::COMPARE_NOT_IN) {
      const auto& parts = test.Cast<duckdb::BoundOperatorExpression>().GetChildren();
      const std::optional<RangeMaker> maker = MakerFor(*parts[0]);
      const std::span<const Test> members(parts.data() + 1, parts.size() - 1);
      return maker ? maker->IsIn(members, type == ExpressionType::COMPARE_IN) : nullptr;
    }
    if (test.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return nullptr;
    auto& call = test.Cast<duckdb::BoundFunctionExpression>();
    if (type == ExpressionType::COMPARE_BETWEEN) {
      using Parts = duckdb::BoundBetweenExpression;
      const std::optional<RangeMaker> maker = MakerFor(*Parts::InputMutable(call));
      if (!maker) return nullptr;
      return Joined(true, maker->Compare(Parts::LowerComparisonType(call), Parts::LowerBound(call)),
                    maker->Compare(Parts::UpperComparisonType(call), Parts::UpperBound(call)));
    }
    if (!duckdb::BoundComparisonExpression::IsComparison(call)) return nullptr;
    const auto& sides = call.GetChildren();
    if (const auto maker = MakerFor(*sides[0])) return maker->Compare(type, *sides[1]);
    const std::optional<RangeMaker> maker = MakerFor(*sides[1]);
    return maker ? maker->Compare(duckdb::FlipComparisonExpression(type), *sides[0]) : nullptr;
  }

  void Rewrite(Test& test) const {
    if (Test ranges = AsRanges(*test)) {
      test = std::move(ranges);
      return;
    }
    duckdb::ExpressionIterator::EnumerateChildren(*test, [this](Test& part) { Rewrite(part); });
  }

  duckdb::ClientContext& context_;
  duckdb::column_binding_set_t ours_;
};

}  // namespace

void TurnDateTestsIntoRanges(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  DateTestRewriter(context).Visit(plan);
}

}  // namespace calve::sql

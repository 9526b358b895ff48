#include "sql/variant_hints.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <string>
#include <vector>

namespace calve::sql {
namespace {

using Cover = std::optional<Expression>;
using Comparing = duckdb::ExpressionType;
using Kinds = std::vector<std::string>;

// Longer lists gain little from bounds.
constexpr size_t kMostCoveredItems = 100;

Expression HoldsOtherThan(const Expression::Column& path, const Kinds& excepted) {
  Kinds kinds = {"boolean", "number", "string",    "binary", "uuid",
                 "date",    "time",   "timestamp", "array",  "object"};
  std::erase_if(kinds,
                [&](const std::string& kind) { return std::ranges::count(excepted, kind) > 0; });
  return path.IsOf(std::move(kinds));
}

bool HasLowEnd(Comparing op) {
  return op != Comparing::COMPARE_LESSTHAN && op != Comparing::COMPARE_LESSTHANOREQUALTO;
}
bool HasHighEnd(Comparing op) {
  return op != Comparing::COMPARE_GREATERTHAN && op != Comparing::COMPARE_GREATERTHANOREQUALTO;
}

// The numbers that may compare so once they have been written as JSON, read as doubles and rounded
// to a multiple of `unit`. Each step may be off by `error` times the number.
Expression NumbersNear(const Expression::Column& path, Comparing op, double number, double unit,
                       double error) {
  constexpr double kUnderflow = 1e-37;
  if (op == Comparing::COMPARE_GREATERTHAN) number += unit;
  if (op == Comparing::COMPARE_LESSTHAN) number -= unit;
  const double slack = 0.75 * unit + std::abs(number) * error + kUnderflow;
  return (HasLowEnd(op) ? path >= number - slack : Expression()) &&
         (HasHighEnd(op) ? path <= number + slack : Expression());
}

constexpr double kDoubleError = 1e-15;
constexpr double kFloatError = 1e-6;

Expression TextIs(const Expression::Column& path, const std::string& text) {
  // A date is compared with a string as the date that it spells.
  Kinds decided = {"string", "date"};
  if (text != "true" && text != "false") decided.emplace_back("boolean");
  if (!text.starts_with('[')) decided.emplace_back("array");
  if (!text.starts_with('{')) decided.emplace_back("object");
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  const bool is_finite = is_number && std::isfinite(number);
  if (is_finite || !is_number) decided.emplace_back("number");
  Expression others = path == text || HoldsOtherThan(path, decided);
  if (!is_finite) return others;
  return others || NumbersNear(path, Comparing::COMPARE_EQUAL, number, 0, kDoubleError);
}

Cover CompareText(const Expression::Column& path, Comparing op, const std::string& text) {
  if (op == Comparing::COMPARE_EQUAL) return TextIs(path, text);
  return (HasLowEnd(op) ? path >= text : path <= text) || HoldsOtherThanString(path);
}

// No array can be cast, and a manifest's limits cannot rule one out.
Cover CompareNumber(const Expression::Column& path, Comparing op, const duckdb::Value& value) {
  const duckdb::LogicalType& type = value.type();
  const auto number = value.GetValue<double>();
  if (!std::isfinite(2 * number)) return {};
  const bool is_decimal = type.id() == duckdb::LogicalTypeId::DECIMAL;
  const int scale = is_decimal ? duckdb::DecimalType::GetScale(type) : 0;
  const Expression near =
      NumbersNear(path, op, number, type.IsFloating() ? 0 : std::pow(10.0, -scale),
                  type.id() == duckdb::LogicalTypeId::FLOAT ? kFloatError : kDoubleError);
  const Expression cover = near || HoldsOtherThan(path, {"number", "array"});
  // To DuckDB, NaN is greater than every number.
  return type.IsFloating() && !HasHighEnd(op) ? cover || path.IsNan() : cover;
}

// A cast may move a time by a zone's offset, and cut it down to its day.
Cover CompareMoment(const Expression::Column& path, Comparing op, const duckdb::Value& value) {
  constexpr int64_t kDay = 86'400;
  const int64_t seconds = value.type().id() == duckdb::LogicalTypeId::DATE
                              ? duckdb::DateValue::Get(value).days * kDay
                              : value.GetValueUnsafe<int64_t>() / 1'000'000;
  const auto days_later = [&](int64_t days) {
    return Expression::Value::Timestamp(seconds + days * kDay, 0, /*is_instant=*/false);
  };
  return ((HasLowEnd(op) ? path >= days_later(-2) : Expression()) &&
          (HasHighEnd(op) ? path <= days_later(2) : Expression())) ||
         HoldsOtherThan(path, {"date", "timestamp", "array"});
}

class PathCoverer {
 public:
  explicit PathCoverer(const PathOfBinding& columns) : columns_(columns) {}

  Cover Of(const duckdb::Expression& condition) const {
    using enum duckdb::ExpressionClass;
    if (condition.GetExpressionClass() == BOUND_CONJUNCTION) {
      return OfParts(condition.Cast<duckdb::BoundConjunctionExpression>());
    }
    if (condition.GetExpressionClass() == BOUND_OPERATOR) {
      return OfOperator(condition.Cast<duckdb::BoundOperatorExpression>());
    }
    if (condition.GetExpressionClass() != BOUND_FUNCTION) return {};
    const auto& call = condition.Cast<duckdb::BoundFunctionExpression>();
    if (duckdb::BoundComparisonExpression::IsComparison(call)) {
      return OfComparison(*call.GetChildren()[0], call.GetExpressionType(), *call.GetChildren()[1]);
    }
    if (call.GetExpressionType() != Comparing::COMPARE_BETWEEN) return {};
    using Parts = duckdb::BoundBetweenExpression;
    const duckdb::Expression& input = Parts::Input(call);
    return Both(OfComparison(input, Parts::LowerComparisonType(call), Parts::LowerBound(call)),
                OfComparison(input, Parts::UpperComparisonType(call), Parts::UpperBound(call)));
  }

 private:
  static Cover Both(const Cover& a, const Cover& b) { return a && b ? *a && *b : a ? a : b; }
  static Cover Either(const Cover& a, const Cover& b) { return a && b ? *a || *b : Cover(); }

  std::optional<Expression::Column> Path(const duckdb::Expression& part, bool may_be_json) const {
    const std::optional<ColumnPath> path = PathOf(part, columns_);
    const bool fits = path && (path->form == ColumnPath::Form::kText ||
                               (may_be_json && path->form == ColumnPath::Form::kJson));
    return fits ? std::optional(path->column()) : std::nullopt;
  }

  Cover OfParts(const duckdb::BoundConjunctionExpression& conjunction) const {
    const auto join = conjunction.GetExpressionType() == Comparing::CONJUNCTION_AND ? Both : Either;
    const auto& parts = conjunction.GetChildren();
    Cover all = Of(*parts.front());
    for (size_t i = 1; i < parts.size(); ++i) all = join(all, Of(*parts[i]));
    return all;
  }

  Cover OfOperator(const duckdb::BoundOperatorExpression& call) const {
    const auto& parts = call.GetChildren();
    if (call.GetExpressionType() == Comparing::OPERATOR_IS_NOT_NULL) {
      const auto path = Path(*parts.front(), /*may_be_json=*/false);
      return path ? !path->IsNull() : Cover();
    }
    if (call.GetExpressionType() != Comparing::COMPARE_IN || parts.size() > kMostCoveredItems) {
      return {};
    }
    Cover any = Expression::Always(false);
    for (size_t i = 1; i < parts.size(); ++i) {
      any = Either(any, OfComparison(*parts.front(), Comparing::COMPARE_EQUAL, *parts[i]));
    }
    return any;
  }

  Cover OfComparison(const duckdb::Expression& left, Comparing op,
                     const duckdb::Expression& right) const {
    using enum duckdb::LogicalTypeId;
    const auto is_constant = [](const duckdb::Expression& side) {
      return side.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CONSTANT;
    };
    if (op < Comparing::COMPARE_EQUAL || op > Comparing::COMPARE_GREATERTHANOREQUALTO ||
        op == Comparing::COMPARE_NOTEQUAL || is_constant(left) == is_constant(right)) {
      return {};
    }
    if (is_constant(left)) return OfComparison(right, duckdb::FlipComparisonExpression(op), left);
    const duckdb::Value& value = right.Cast<duckdb::BoundConstantExpression>().GetValue();
    if (value.IsNull() || value.type() != left.GetReturnType()) return {};
    if (const auto path = Path(left, /*may_be_json=*/false)) {
      return CompareText(*path, op, duckdb::StringValue::Get(value));
    }
    if (!duckdb::BoundCastExpression::IsCast(left)) return {};
    const auto path =
        Path(duckdb::BoundCastExpression::Child(left.Cast<duckdb::BoundFunctionExpression>()),
             /*may_be_json=*/true);
    if (!path) return {};
    const duckdb::LogicalTypeId type = value.type().id();
    if (type == DATE || type == TIMESTAMP || type == TIMESTAMP_TZ) {
      return CompareMoment(*path, op, value);
    }
    return value.type().IsNumeric() ? CompareNumber(*path, op, value) : Cover();
  }

  const PathOfBinding& columns_;
};

}  // namespace

Expression HoldsOtherThanString(const Expression::Column& path) {
  return HoldsOtherThan(path, {"string"});
}

std::optional<Expression> CoverPaths(const duckdb::Expression& condition,
                                     const PathOfBinding& columns) {
  return PathCoverer(columns).Of(condition);
}

}  // namespace calve::sql

#include "scan/extreme.h"

#include <arrow/array/array_primitive.h>
#include <arrow/util/bit_run_reader.h>

#include <cmath>

#include "read/filter/column_values.h"

namespace calve::scan {
namespace {

template <typename Value>
bool IsLess(Value a, Value b) {
  if constexpr (std::is_floating_point_v<Value>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

template <typename Value>
format::Literal AsLiteral(Value value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return format::Literal::Real(value);
  } else if constexpr (std::is_same_v<Value, std::string_view>) {
    return format::Literal::Bytes(std::string(value));
  } else if constexpr (std::is_same_v<Value, format::Int128>) {
    return format::Literal::Decimal(value);
  } else {
    return format::Literal::Integer(value);
  }
}

// Some row is not null.
template <bool kIsMax, typename Values>
format::Literal BestOf(const arrow::Array& column, const Values& values) {
  std::optional<decltype(values[0])> best;
  arrow::internal::VisitSetBitRunsVoid(
      column.null_bitmap_data(), column.offset(), column.length(),
      [&](int64_t first, int64_t rows) {
        auto in_run = best.value_or(values[first]);
        for (int64_t row = first; row < first + rows; ++row) {
          const auto value = values[row];
          if (kIsMax ? IsLess(in_run, value) : IsLess(value, in_run)) in_run = value;
        }
        best = in_run;
      });
  return best ? AsLiteral(*best) : format::Literal();
}

}  // namespace

void Extreme::Add(const arrow::Array& values) {
  if (values.null_count() == values.length()) return;
  format::Literal best;
  if (term_.type->id == format::TypeId::kBoolean) {
    const auto& flags = static_cast<const arrow::BooleanArray&>(values);
    best = format::Literal::Boolean(is_max_ ? flags.true_count() > 0 : flags.false_count() == 0);
  } else {
    best = read::VisitValues(*values.data(), *term_.type, [&](const auto& view) {
      return is_max_ ? BestOf<true>(values, view) : BestOf<false>(values, view);
    });
  }
  if (value_.is_null() || IsBetter(best, value_)) value_ = std::move(best);
}

expr::ExprPtr Extreme::Improvement() const {
  using enum expr::Op;
  const auto test = [&](expr::Op op) { return expr::Predicate(op, term_); };
  if (value_.is_null()) return test(kNotNull);
  if (value_.is_nan()) return is_max_ ? expr::False() : expr::And({test(kNotNull), test(kNotNan)});
  if (!is_max_) return expr::Predicate(kLt, term_, {value_});
  return expr::Or({expr::Predicate(kGt, term_, {value_}), test(kIsNan)});
}

format::Literal Extreme::Promise(const expr::Bounds& bounds) const {
  if (!is_max_) return bounds.lower;
  return bounds.may_have_nan && term_.type->is_floating() ? format::Literal() : bounds.upper;
}

bool Extreme::IsBetter(const format::Literal& a, const format::Literal& b) const {
  const int order = a.is_nan() || b.is_nan() ? int{a.is_nan()} - int{b.is_nan()} : a.Compare(b);
  return is_max_ ? order > 0 : order < 0;
}

}  // namespace calve::scan

#include "plan/value_range.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

#include "expr/bounds.h"

namespace calve::plan {
namespace {

using expr::ExprPtr;
using expr::Op;
using format::Literal;

class Ranges : public testing::Test {
 protected:
  int64_t Below(int64_t bound) { return static_cast<int64_t>(chance_() % bound); }

  ValueRange Range(int64_t starts, int64_t lengths) {
    const int64_t low = Below(starts);
    const auto end = [&](int64_t at) { return Below(20) == 0 ? Literal() : Literal::Integer(at); };
    return {end(low), end(low + Below(lengths))};
  }

  // Over the fields 1 and 2.
  ExprPtr Filter(int depth) {
    if (depth > 0 && Below(4) > 0) {
      return (Below(2) == 0 ? expr::And : expr::Or)({Filter(depth - 1), Filter(depth - 1)});
    }
    constexpr std::array kOps = {Op::kLt, Op::kLtEq,  Op::kGt,    Op::kGtEq,  Op::kEq,
                                 Op::kIn, Op::kNotEq, Op::kNotIn, Op::kIsNull};
    const Op op = kOps[Below(kOps.size())];
    std::vector<Literal> values;
    if (op != Op::kIsNull) values.push_back(Literal::Integer(Below(20)));
    if (op == Op::kIn || op == Op::kNotIn) values.push_back(Literal::Integer(Below(20)));
    expr::Term term{Below(6) == 0 ? 2 : 1, format::Primitive(format::TypeId::kLong)};
    if (Below(10) == 0) term.transform = format::Transform::Parse("truncate[5]");
    return expr::Predicate(op, term, values);
  }

 private:
  std::mt19937 chance_{1};
};

TEST_F(Ranges, RuleOutOnlyWhatTheEvaluatorDoes) {
  int ruled_out = 0;
  for (int i = 0; i < 5000; ++i) {
    const ExprPtr filter = Filter(3);
    const ValueRange file = Range(20, 4);
    if (file.Overlaps(ValueRange::Passing(*filter, 1))) continue;
    ++ruled_out;
    const ExprPtr rest = expr::Simplify(filter, [&](const expr::Term& term) {
      return term.field_id == 1 ? expr::Bounds{.lower = file.low, .upper = file.high}
                                : expr::Bounds{};
    });
    ASSERT_EQ(rest->op, Op::kFalse);
  }
  EXPECT_GT(ruled_out, 500);
}

TEST_F(Ranges, AreOpenWhereTheRecordedLimitsMakeNoSense) {
  const Literal one = Literal::Real(1);
  EXPECT_FALSE(ValueRange::Recorded(one, one).is_open());
  for (const Literal& upper : {Literal(), Literal::Real(0), Literal::Real(std::nan(""))}) {
    EXPECT_TRUE(ValueRange::Recorded(one, upper).is_open());
  }
}

TEST_F(Ranges, AreFoundByTheIndexExactlyWhereTheyOverlap) {
  for (const size_t size : {0, 1, 2, 3, 200}) {
    std::vector<ValueRange> ranges(size);
    for (ValueRange& range : ranges) range = Range(300, 15);
    const RangeIndex index(ranges);
    for (int i = 0; i < 200; ++i) {
      const ValueRange wanted = Range(300, 15);
      std::vector<size_t> expected;
      for (size_t place = 0; place < size; ++place) {
        if (ranges[place].Overlaps(wanted)) expected.push_back(place);
      }
      ASSERT_EQ(index.Find(wanted), expected);
      ASSERT_EQ(index.Count(wanted), expected.size());
    }
  }
}

}  // namespace
}  // namespace calve::plan

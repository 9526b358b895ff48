#include "calve/expression.h"

#include <chrono>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "expr/parse.h"
#include "support/predicates.h"
#include "support/results.h"

namespace calve {
namespace {

std::string Meaning(const Expression& filter) {
  const Result<expr::ExprPtr> bound = expr::Bind(*filter.node(), test::EveryType(), {"+01:00"});
  return bound.ok() ? test::Text(*bound) : test::Failure(bound);
}

TEST(Expression, MeansWhatItsTextMeans) {
  using namespace std::chrono_literals;
  const auto day = std::chrono::year(2024) / 1 / 31;
  const std::vector<std::pair<Expression, std::string>> cases = {
      {Expression(), "TRUE"},
      {!Expression(), "FALSE"},
      {Col("i") > 5 && Col("s") != "it's", "i > 5 AND s != 'it''s'"},
      {!(Col("d") >= 0.1) || Col("b"), "NOT d >= 0.1 OR b"},
      {Col("b") == false && "i = 1 OR l = 2 -- why", "NOT b AND (i = 1 OR l = 2)"},
      {Col("l") <= UINT64_MAX, "l IS NOT NULL"},
      {!Col("i").In({1, nullptr}), "FALSE"},
      {Col("s").In({"a", "b"}), "s IN ('a', 'b')"},
      {Col("s").In(std::set<std::string>{"a", "b"}), "s IN ('a', 'b')"},
      {Col("dec").Between(-1, Expression::Value::Decimal("1.005")), "dec BETWEEN -1 AND 1.005"},
      {Col("p").Field("x").IsNull() && Col("d").IsNan(), "p.x IS NULL AND d IS NAN"},
      {Col("two \"words\"") < 1, "`two \"words\"` < 1"},
      {Col("s").StartsWith("a_%!"), "s LIKE 'a#_#%!%' ESCAPE '#'"},
      {!(Col("i") == 1).IsTrue(), "i IS DISTINCT FROM 1"},
      {Col("date") == day, "date = '2024-01-31'"},
      {Col("tz") == std::chrono::sys_days(day) + 90min, "tz = '2024-01-31 01:30Z'"},
      {Col("tz") == std::chrono::local_days(day) + 90min, "tz = '2024-01-31 00:30Z'"},
      {Col("ns") == std::chrono::local_time<std::chrono::nanoseconds>(-1ns),
       "ns = '1969-12-31 23:59:59.999999999'"},
  };
  for (const auto& [built, text] : cases) {
    const std::string wanted = test::Text(test::Ok(test::ParseFilter(text, test::EveryType())));
    EXPECT_EQ(Meaning(built), wanted) << text;
    EXPECT_EQ(Meaning(built.ToString()), wanted) << built.ToString();
  }
}

TEST(Expression, KeepsAValueFromBecomingText) {
  const Expression built = Col("i") == Expression::Value::Decimal("1 OR TRUE");
  EXPECT_THAT(Meaning(built), testing::HasSubstr("is not a number"));
  EXPECT_THAT(Meaning(built.ToString()), testing::HasSubstr("is not a number"));
}

TEST(Expression, PassesOnAFailure) {
  const Expression broken = !(Col("b") && "i >");
  EXPECT_THAT(broken.status().message(), testing::HasSubstr("at character 4"));
  EXPECT_EQ(Meaning(broken), broken.status().message());
  Expression deep = Col("b");
  for (int i = 0; i < 10'000; ++i) deep = (deep && Col("b")) || Col("b");
  EXPECT_THAT(Meaning(deep), testing::HasSubstr("nested more than 128 deep"));
}

TEST(Expression, TakesAChainOfAnyLength) {
  Expression chain = Col("l") == 0;
  for (int i = 1; i < 100'000; ++i) chain = chain || Col("l") == i;
  EXPECT_THAT(Meaning(chain), testing::EndsWith("... 99980 more)"));
  EXPECT_THAT(chain.ToString(), testing::EndsWith("l = 99998 OR l = 99999"));
}

}  // namespace
}  // namespace calve

#include "expr/parse.h"

#include <string>
#include <utility>
#include <vector>

#include "support/predicates.h"
#include "support/results.h"

namespace calve::expr {
namespace {

using test::EveryType;
using test::Failure;
using test::Filter;
using test::Ok;
using test::ParseFilter;
using test::Text;
using testing::HasSubstr;

using Cases = std::vector<std::pair<std::string_view, std::string_view>>;

// 2024-03-30 23:30 UTC, a few hours before the clocks of Paris go forward.
constexpr int64_t kNow = 1'711'841'400'000'000;

void ExpectBound(const Cases& cases, const std::string& zone = "UTC") {
  for (const auto& [text, expected] : cases) {
    const Result<ExprPtr> parsed = ParseFilter(text, EveryType(), {zone, kNow});
    EXPECT_EQ(parsed.ok() ? Text(*parsed) : Failure(parsed), expected) << text;
  }
}

TEST(ParseFilter, ReadsTheGrammar) {
  ExpectBound({
      {"i=1", "i = 1"},
      {"i == +1 -- a comment", "i = 1"},
      {"(i) >= (-1)", "i >= -1"},
      {"5 < i", "i > 5"},
      {"5 >= i", "i <= 5"},
      {"i = 1 or i = 2 AND l = 3", "i = 1 OR (i = 2 AND l = 3)"},
      {"(i = 1 OR i = 2) AND (l = 3 AND b)", "(i = 1 OR i = 2) AND l = 3 AND b = true"},
      {"i BETWEEN 1 AND 2 AND b", "i >= 1 AND i <= 2 AND b = true"},
      {"i NOT BETWEEN 1 AND 2", "i < 1 OR i > 2"},
      {"5 BETWEEN i AND l", "i <= 5 AND l >= 5"},
      {"i IN (3, 1, '2', 3)", "i IN (1, 2, 3)"},
      {"5 IN (i, l)", "i = 5 OR l = 5"},
      {"i IN ()", "FALSE"},
      {"i NOT IN ()", "TRUE"},
      {"TRUE", "TRUE"},
      {"1 = 1.0 AND 'a' < 'b' AND NOT false AND 1 IS NOT NULL", "TRUE"},
      {"current_date < '2024-01-01'", "FALSE"},
      {"s = 'it''s'", "s = 'it''s'"},
      {"s LIKE 'ab%%'", "s STARTS WITH 'ab'"},
      {"s LIKE 'ab'", "s = 'ab'"},
      {"s LIKE '%'", "s IS NOT NULL"},
      {"s LIKE 'a!_!%!!%' ESCAPE '!'", "s STARTS WITH 'a_%!'"},
      {"s LIKE 'a\\%'", "s STARTS WITH 'a\\'"},
      {"date = date '2024-02-29' AND time < TIME '12:30'",
       "date = '2024-02-29' AND time < '12:30:00'"},
      {"uuid = UUID 'F79C3E09-677C-4BBD-A479-3F349CB785E7'",
       "uuid = 'f79c3e09-677c-4bbd-a479-3f349cb785e7'"},
      {"bin = x'00ff' OR bin = 'a'", "bin = X'00FF' OR bin = X'61'"},
      {"p IS NULL OR list IS NULL OR map IS NOT NULL",
       "p IS NULL OR list IS NULL OR map IS NOT NULL"},
      {"p.x IS NULL", "p.x IS NULL"},
      {"_pos < 10", "_pos < 10"},
      {"`two \"words\"` = 1 AND P.\"height\" = 2", "\"two \"\"words\"\"\" = 1 AND p.height = 2"},
  });
}

TEST(ParseFilter, KeepsTheRowsThatSqlWould) {
  ExpectBound({
      {"i != 5", "i IS NOT NULL AND i != 5"},
      {"d <> 5", "d IS NOT NULL AND d != 5.0"},
      {"i NOT IN (1, 2)", "i IS NOT NULL AND i NOT IN (1, 2)"},
      {"NOT (i >= 10)", "i < 10"},
      {"NOT d >= 10", "d < 10.0 OR d IS NAN"},
      {"NOT NOT d >= 10", "d >= 10.0"},
      {"NOT (i < 1 OR l < 2)", "i >= 1 AND l >= 2"},
      {"s NOT LIKE 'a%'", "s IS NOT NULL AND s NOT STARTS WITH 'a'"},
      {"s NOT LIKE '%'", "FALSE"},
      {"NOT b", "b = false"},
      {"b IS TRUE", "b = true"},
      {"b IS NOT TRUE", "b != true"},
      {"b IS NOT FALSE", "b != false"},
      {"i < 5 IS NOT TRUE", "i >= 5 OR i IS NULL"},
      {"i IS DISTINCT FROM 5", "i != 5"},
      {"i IS NOT DISTINCT FROM NULL", "i IS NULL"},
      {"NULL", "FALSE"},
      {"NOT NULL", "FALSE"},
      {"i = NULL OR i != NULL", "FALSE"},
      {"NOT (i = 1 AND NULL)", "i IS NOT NULL AND i != 1"},
      {"i IN (1, NULL)", "i = 1"},
      {"i NOT IN (1, NULL)", "FALSE"},
      {"i NOT BETWEEN NULL AND 5", "i > 5"},
      {"d IS NOT NAN", "d IS NOT NAN"},
      {"i IS NAN", "FALSE"},
      {"d = 'NaN' OR d < 'NaN'", "FALSE"},
      {"d != 'NaN'", "d IS NOT NULL"},
      {"nothing IS NULL", "TRUE"},
      {"nothing = 1 OR nothing != 1 OR nothing < 1 OR NOT nothing", "FALSE"},
  });
}

TEST(ParseFilter, ConvertsNumbersExactly) {
  ExpectBound({
      {"i < 2.5", "i <= 2"},
      {"i >= -2.5", "i > -3"},
      {"i = 2.5", "FALSE"},
      {"i != 2.5", "i IS NOT NULL"},
      {"i IN (2.5, 3.0, 1e1, 1e10)", "i IN (3, 10)"},
      {"i > 1e-50", "i > 0"},
      {"i > -1e-50", "i > -1"},
      {"i = 0e99", "i = 0"},
      {"i < 2147483648", "i IS NOT NULL"},
      {"NOT i < 2147483648", "FALSE"},
      {"i <= -2147483649", "FALSE"},
      {"l < 2147483648", "l < 2147483648"},
      {"l = -9223372036854775808", "l = -9223372036854775808"},
      {"l = 9007199254740993", "l = 9007199254740993"},
      {"l > -1e300", "l IS NOT NULL"},
      {"dec = 1.005", "FALSE"},
      {"dec < 1.005", "dec <= 1.00"},
      {"dec = '1.5000'", "dec = 1.50"},
      {"dec > 10000000", "FALSE"},
      {"wide < 1", "wide IS NOT NULL"},
      {"wide = -.5", "wide = -0.50000000000000000000000000000000000000"},
      {"d = -0.0 OR d = 1e-400", "d = 0.0 OR d = 0.0"},
      {"d < '-inf' OR d = 'Infinity'", "d < -Infinity OR d = Infinity"},
      {"f = 1e39", "FALSE"},
      {"s = 12", "s = '12'"},
      {"b = 'TRUE' OR b = 0", "b = true OR b = false"},
      {"fix = X'01' OR fix > X'01' OR fix < X'010203'", "fix >= X'0100' OR fix <= X'0102'"},
  });
  EXPECT_EQ(Filter("f = 0.1")->values.front().real(), 0.1F);
  EXPECT_EQ(Filter("d = 0.1")->values.front().real(), 0.1);
  EXPECT_TRUE(test::Matches(*Filter("f <= 1e39"), test::ValueOf("f", "3.4028235e38")));
  EXPECT_FALSE(test::Matches(*Filter("f <= 1e39"), test::ValueOf("f", "Infinity")));
}

TEST(ParseFilter, ConvertsTimesExactly) {
  ExpectBound({
      {"date < TIMESTAMP '2024-01-02 00:00:01'", "date <= '2024-01-02'"},
      {"date < TIMESTAMP '2024-01-02 00:00:00'", "date < '2024-01-02'"},
      {"date >= '1969-12-31 12:00'", "date > '1969-12-31'"},
      {"date = '2024-01-02 12:00'", "FALSE"},
      {"ts >= DATE '2024-01-02'", "ts >= '2024-01-02T00:00:00'"},
      {"ts >= '1969-12-31 23:59:59.9999995'", "ts > '1969-12-31T23:59:59.999999'"},
      {"time = '12:00:00.000000001'", "FALSE"},
      {"ns = '2024-01-02T03:04:05.000000006'", "ns = '2024-01-02T03:04:05.000000006'"},
      {"ns < '9999-12-31'", "ns IS NOT NULL"},
      {"tz = TIMESTAMPTZ '2024-01-02 03:00+02:00'", "tz = '2024-01-02T01:00:00+00:00'"},
      {"tz = '2024-07-02 03:00 America/New_York'", "tz = '2024-07-02T07:00:00+00:00'"},
      {"date = current_date - 7", "date = '2024-03-23'"},
      {"date = DATE '2024-01-31' + INTERVAL '1' MONTH", "date = '2024-02-29'"},
      {"date = '2024-02-29' - interval 1 year", "date = '2023-02-28'"},
      {"ts = INTERVAL '1 day 2.5 hours' + DATE '2024-01-01'", "ts = '2024-01-02T02:30:00'"},
      {"tz > now() - (INTERVAL '1 week' - INTERVAL '30' MINUTES)",
       "tz > '2024-03-24T00:00:00+00:00'"},
      {"time = TIME '23:00' + INTERVAL '2 hours'", "time = '01:00:00'"},
  });
}

TEST(ParseFilter, ReadsTimesInTheGivenZone) {
  ExpectBound(
      {
          {"tz = '2024-01-01'", "tz = '2023-12-31T23:00:00+00:00'"},
          {"tz = TIMESTAMP '2024-07-01 12:00'", "tz = '2024-07-01T10:00:00+00:00'"},
          {"tz = '2100-07-01 12:00'", "tz = '2100-07-01T10:00:00+00:00'"},
          {"tz = '2024-03-31 02:30'", "tz = '2024-03-31T01:30:00+00:00'"},
          {"tz = '2024-10-27 02:30'", "tz = '2024-10-27T00:30:00+00:00'"},
          {"ts = '2024-07-01 12:00'", "ts = '2024-07-01T12:00:00'"},
          {"ts < now()", "ts < '2024-03-31T00:30:00'"},
          {"date = current_date", "date = '2024-03-31'"},
          {"tz = now() + INTERVAL '1 day'", "tz = '2024-03-31T22:30:00+00:00'"},
          {"tz = now() + INTERVAL '24 hours'", "tz = '2024-03-31T23:30:00+00:00'"},
      },
      "Europe/Paris");
  ExpectBound({{"tz = '2024-01-01'", "tz = '2023-12-31T18:30:00+00:00'"}}, "+05:30");
  EXPECT_THAT(Failure(ParseFilter("b", EveryType(), {"Mars/Olympus"})),
              HasSubstr("unknown time zone 'Mars/Olympus'"));
  for (const char* path : {"/usr/share/zoneinfo/Europe/Paris", "Europe/../Europe/Paris"}) {
    EXPECT_THAT(Failure(ParseInstant("2024-01-01", {path})), HasSubstr("unknown time zone"));
  }
}

TEST(ParseFilter, SaysWhatIsWrong) {
  const Cases cases = {
      {"", "expected a column or a value"},
      {"i = 1 l", "character 7: expected an operator or the end"},
      {"(i = 1", "closing parenthesis"},
      {"i IN (1,)", "expected a column or a value"},
      {"i IN (1", "expected a comma"},
      {"i NOT 5", "expected IN, BETWEEN or LIKE"},
      {"i IS 5", "expected NULL"},
      {"s = 'open", "character 5: this quote is never closed"},
      {"s = '\xff'", "not valid UTF-8"},
      {"i = 12ab", "not a number"},
      {"i", "of type int"},
      {"i = 'x'", "'x' is not a number"},
      {"i = true", "cannot compare int with a boolean"},
      {"p = 1", "cannot compare struct"},
      {"date = 20240101", "has no unit"},
      {"date = 2024-01-01", "a date goes in quotes"},
      {"date = '2023-02-29'", "is not a date"},
      {"date = current_date + INTERVAL '1.5 days'", "is not an interval"},
      {"date = current_date + INTERVAL '9999999999999 years'", "out of range"},
      {"bin = X'0'", "is not a binary value"},
      {"i = l", "only a column with a constant"},
      {"i + 1 = 2", "arithmetic on a column"},
      {"lower(s) = 'a'", "no function"},
      {"s IS OF (string)", "needs a variant"},
      {"s LIKE 'a!' ESCAPE '!'", "ends with its escape"},
      {"i LIKE 'a%'", "needs a string column"},
      {"map.value = 1", "inside a list or a map"},
      {"uiid IS NULL", "no column named 'uiid'; did you mean uuid?"},
      {"heigth = 1", "did you mean p.height?"},
      {"select i", "no column named 'select'\n"},
      {"s = Oslo", "no column named 'Oslo' (text goes in single quotes)"},
      {"s IN (\"Oslo\")", "(text goes in single quotes)"},
      {"(Oslo = 1)", "no column named 'Oslo'\n"},
      {"case = 1", "ambiguous; write Case or CASE"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(Failure(ParseFilter(text, EveryType())), HasSubstr(expected)) << text;
  }
  EXPECT_EQ(Failure(ParseFilter("s = 'é' AND AND b", EveryType())),
            "filter, at character 13: expected a column or a value\n"
            "  s = 'é' AND AND b\n"
            "              ^");
}

TEST(ParseFilter, LimitsNestingButNotLength) {
  for (const std::string_view opening : {"(", "NOT ", "- "}) {
    std::string text;
    for (int i = 0; i < 10'000; ++i) text += opening;
    const std::string failure = Failure(ParseFilter(text + "1", EveryType()));
    EXPECT_THAT(failure, HasSubstr("nested more than"));
    EXPECT_LT(failure.size(), 300);
  }
  std::string chain = "l = 0";
  std::string list = "0";
  for (int i = 1; i < 100'000; ++i) {
    chain += " OR l = " + std::to_string(i);
    list += "," + std::to_string(100'000 - i);
  }
  EXPECT_EQ(Filter(chain)->values.size(), 100'000);
  const ExprPtr set = Filter("l IN (" + list + ")");
  EXPECT_EQ(set->values.size(), 100'000);
  EXPECT_THAT(Text(set), testing::EndsWith("18, 19, ... 99980 more)"));
}

TEST(ResolveColumn, PrefersTheExactName) {
  const std::vector<std::pair<std::string_view, int32_t>> cases = {
      {"I", 2},    {"Case", 23}, {"CASE", 24},    {"p.x", 30},           {"\"p.x\"", 20},
      {"P.X", 30}, {"q.y", 21},  {"\"p\".x", 30}, {"two \"words\"", 22}, {"list.element", 32}};
  for (const auto& [name, id] : cases)
    EXPECT_EQ(Ok(ResolveColumn(name, EveryType()))->id, id) << name;
  EXPECT_THAT(Failure(ResolveColumn("", EveryType())), HasSubstr("no column named ''"));
}

TEST(ParseInstant, ReadsIsoTextAndMilliseconds) {
  EXPECT_EQ(Ok(ParseInstant("1711841400000")), kNow);
  EXPECT_EQ(Ok(ParseInstant("2024-03-30T23:30:00Z", {"Asia/Tokyo"})), kNow);
  EXPECT_EQ(Ok(ParseInstant("2024-03-31 08:30", {"Asia/Tokyo"})), kNow);
  EXPECT_EQ(Ok(ParseInstant("1969-12-31 23:59:59.9999999")), -1);
  EXPECT_THAT(Failure(ParseInstant("yesterday")), HasSubstr("'yesterday' is not a date"));
  EXPECT_THAT(Failure(ParseInstant("9223372036854775807")), HasSubstr("out of range"));
}

}  // namespace
}  // namespace calve::expr

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "expr/bounds.h"
#include "expr/partition_filter.h"
#include "format/literal_binary.h"
#include "format/time_units.h"
#include "support/predicates.h"
#include "support/results.h"

namespace calve::expr {
namespace {

using format::ColumnMetrics;
using format::Literal;
using test::Filter;
using test::Matches;
using test::TermOf;
using test::Text;
using test::ValueOf;

// Stands for the filter itself, as the outcome of a case.
constexpr std::string_view kSame = "the same";

std::string Outcome(const ExprPtr& filter, const ExprPtr& left) {
  return left == filter ? std::string(kSame) : Text(left);
}

ExprPtr Under(const ExprPtr& filter, const Bounds& bounds) {
  return Simplify(filter, [&](const Term&) { return bounds; });
}

// Of a file of ten rows.
std::string InFile(std::string_view text, ColumnMetrics metrics, std::vector<int64_t> splits = {}) {
  const ExprPtr filter = Filter(text);
  metrics.field_id = FieldIds(*filter).front();
  const format::ContentFile file{
      .record_count = 10, .metrics = {std::move(metrics)}, .split_offsets = std::move(splits)};
  return Outcome(filter, Simplify(filter, [&](const Term& term) {
                   return FileBounds(file, term.field_id, *term.type);
                 }));
}

// Limits as a column of that type would have written them.
ColumnMetrics Between(std::string_view column, std::string_view lower, std::string_view upper,
                      std::optional<int64_t> nulls = 0, std::optional<int64_t> nans = 0) {
  const format::TypePtr type = TermOf(column).type;
  return {.value_count = 10,
          .null_count = nulls,
          .nan_count = nans,
          .lower_bound = LiteralToBinary(*type, ValueOf(column, lower)),
          .upper_bound = LiteralToBinary(*type, ValueOf(column, upper))};
}

format::PartitionField FieldOf(const Term& term) {
  return {term.field_id, 1000, "field", term.transform, term.result_type()};
}

struct FileCase {
  std::string_view filter;
  ColumnMetrics metrics;
  std::string_view left;
};

void ExpectLeft(const std::vector<FileCase>& cases) {
  for (const FileCase& each : cases)
    EXPECT_EQ(InFile(each.filter, each.metrics), each.left) << each.filter;
}

TEST(Simplify, ProvesWhatLimitsAllow) {
  const ColumnMetrics ints = Between("i", "10", "20");
  const ColumnMetrics words = Between("s", "abc", "abé");
  ExpectLeft({
      {"i < 10", ints, "FALSE"},
      {"i <= 10", ints, kSame},
      {"i <= 20", ints, "TRUE"},
      {"i > 20 OR i = 9", ints, "FALSE"},
      {"i != 21", ints, "TRUE"},
      {"i > 5 AND i < 15 AND l = 1", ints, "i < 15 AND l = 1"},
      {"i IN (1, 12, 15, 30)", ints, "i IN (12, 15)"},
      {"i IN (1, 30)", ints, "FALSE"},
      {"i IN (5, 6)", Between("i", "5", "5"), "TRUE"},
      {"s LIKE 'ab%'", words, "TRUE"},
      {"s NOT LIKE 'ab%'", words, "FALSE"},
      {"s LIKE 'abz%'", words, kSame},
      {"s LIKE 'abb%'", words, "FALSE"},
      {"s < 'a'", Between("s", "", "b"), kSame},
      {"s > ''", Between("s", "", ""), "FALSE"},
      {"s = 'sixteen letters and more'", Between("s", "sixteen letters ", "sixteen letters!"),
       kSame},
      {"dec < -5", Between("dec", "-5.00", "3.00"), "FALSE"},
      {"wide > -0.5", Between("wide", "-0.99", "-0.5"), "FALSE"},
      {"dec = 1", Between("dec", "3.00", "-5.00"), kSame},
  });
}

TEST(Simplify, AllowsForNullNanAndBothZeros) {
  ExpectLeft({
      {"d != 3", Between("d", "3", "3"), "FALSE"},
      {"d != 3", Between("d", "3", "3", 0, 1), "d != 3.0"},
      {"d IS NAN", Between("d", "3", "3", 0, std::nullopt), kSame},
      {"d IS NAN", Between("d", "3", "3"), "FALSE"},
      {"d < 5", Between("d", "3", "3", 0, std::nullopt), kSame},
      {"d > 5 OR d IS NAN", Between("d", "3", "3", 0, 1), "d IS NAN"},
      {"d < 1", Between("d", "3", "NaN", 0, 1), kSame},
      {"d IS NAN", {.value_count = 10, .null_count = 0, .nan_count = 10}, "TRUE"},
      {"d = 0", Between("d", "-1", "-0.0"), kSame},
      {"d = -0.0", Between("d", "0.0", "1"), kSame},
      {"d < 0", Between("d", "-0.0", "1"), "FALSE"},
      {"i != 4", Between("i", "5", "5", 1), "i IS NOT NULL"},
      {"i IS DISTINCT FROM 5", Between("i", "5", "5", 1), kSame},
      {"i = 1", {.value_count = 10, .null_count = 10}, "FALSE"},
      {"i IS NULL", {.value_count = 10, .null_count = 10}, "TRUE"},
  });
}

TEST(Simplify, TakesMissingAndDoubtfulCountsAsUnknown) {
  ExpectLeft({
      {"i IS NULL", {}, kSame},
      {"i IS NULL", {.value_count = 10, .null_count = -1}, kSame},
      {"i = 1", {.value_count = -1, .null_count = -1}, kSame},
      {"i = 1", {.value_count = 0, .null_count = 0}, kSame},
      {"p.x IS NULL", {.value_count = 7, .null_count = 0}, kSame},
      {"list IS NULL", {.value_count = 10, .null_count = 0}, kSame},
      {"i = 1", {.lower_bound = "odd"}, kSame},
  });
  const ExprPtr filter = Filter("i IS NULL");
  EXPECT_EQ(Under(filter, {false, false, false}), filter);
}

TEST(Simplify, WidensLimitsFromBeforeAPromotion) {
  ExpectLeft({
      {"l < 2147483648", Between("i", "-1", "2147483647"), "TRUE"},
      {"d > 2.5", Between("f", "1", "2.5"), "FALSE"},
      {"ts >= '2024-01-02'", Between("date", "2024-01-02", "2024-01-03"), "TRUE"},
  });
}

TEST(Simplify, PrunesUuidsOnlyWhereBothOrdersAgree) {
  const auto uuid = [](const std::string& high, const std::string& low = "00") {
    return high + "000000-0000-0000-" + low + "00-000000000000";
  };
  const std::string filter = "uuid = '" + uuid("f0") + "'";
  EXPECT_EQ(InFile(filter, Between("uuid", uuid("10"), uuid("20"))), "FALSE");
  EXPECT_EQ(InFile(filter, Between("uuid", uuid("10"), uuid("20")), {4, 400}), kSame);
  EXPECT_EQ(InFile(filter, Between("uuid", uuid("90"), uuid("10"))), kSame);
  EXPECT_EQ(InFile(filter, Between("uuid", uuid("10"), uuid("90"))), kSame);
  EXPECT_EQ(InFile(filter, Between("uuid", uuid("f0", "80"), uuid("f1"))), kSame);
  const Bounds parquet{.lower = ValueOf("uuid", uuid("10")),
                       .upper = ValueOf("uuid", uuid("90")),
                       .unsigned_uuids = true};
  EXPECT_EQ(Under(Filter(filter), parquet), False());
}

TEST(Simplify, TransformsTheLimitsOfATerm) {
  const Bounds bounds{.lower = ValueOf("i", "15"), .upper = ValueOf("i", "25")};
  const auto equals = [](std::string_view transform, int64_t value) {
    return Predicate(Op::kEq, TermOf("i", transform), {Literal::Integer(value)});
  };
  EXPECT_EQ(Text(Under(equals("truncate[10]", 10), bounds)), "truncate[10](i) = 10");
  EXPECT_EQ(Under(equals("truncate[10]", 30), bounds), False());
  EXPECT_EQ(Text(Under(equals("bucket[4]", 1), bounds)), "bucket[4](i) = 1");
}

TEST(Simplify, DoesNotCopyALargeSet) {
  std::vector<Literal> members(100'000);
  for (size_t i = 0; i < members.size(); ++i)
    members[i] = Literal::Integer(static_cast<int64_t>(i) * 2);
  const ExprPtr filter = Predicate(Op::kIn, TermOf("l"), members);
  EXPECT_EQ(Under(filter, {.lower = Literal::Integer(1000)}), filter);
  EXPECT_EQ(Text(Under(filter, {.lower = Literal::Integer(7), .upper = Literal::Integer(11)})),
            "l IN (8, 10)");
}

TEST(PartitionFilter, LeavesWhatThePartitionDoesNotSettle) {
  struct Case {
    std::string_view filter;
    std::string_view transform;
    Literal partition;
    std::string_view left;
  };
  const auto number = Literal::Integer;
  const auto text = Literal::Bytes;
  const std::vector<Case> cases = {
      {"i = 1 AND l = 2", "identity", number(1), "l = 2"},
      {"i != 1", "identity", {}, "FALSE"},
      {"d != 1", "identity", Literal::Real(NAN), "TRUE"},
      {"d = 0", "identity", Literal::Real(-0.0), "TRUE"},
      {"ts IS NULL", "day", {}, "TRUE"},
      {"ts < '1970-01-11 12:00'", "day", number(9), "TRUE"},
      {"ts < '1970-01-11 12:00'", "day", number(10), kSame},
      {"ts < '1970-01-11'", "day", number(10), "FALSE"},
      {"ts >= '1970-01-11'", "day", number(10), "TRUE"},
      {"tz >= '1970-01-11 00:30+01:00'", "day", number(9), kSame},
      {"date BETWEEN '2024-03-01' AND '2024-03-31'", "month", number(54 * 12 + 2), "TRUE"},
      {"date = '2024-03-05'", "month", number(2), "FALSE"},
      {"ns = '1969-12-31 23:30'", "hour", number(-1), kSame},
      {"ts = '1969-12-31 23:30'", "year", number(-2), "FALSE"},
      // Where an old Java writer would have put these rows.
      {"ts = '1969-12-31 23:30'", "day", number(0), kSame},
      {"date < '1969-12-15'", "month", number(0), kSame},
      {"ts >= '1970-01-01'", "day", number(0), kSame},
      {"date = '1969-12-31'", "day", number(0), "FALSE"},
      // Where today's Java puts these.
      {"ts = '1969-12-31 00:00:00.999999'", "day", number(-2), kSame},
      {"ts = '1969-12-31 00:00:00.999998'", "day", number(-2), "FALSE"},
      {"ns = '1969-12-31 00:00:00.999999999'", "day", number(-2), kSame},
      {"ts >= '1969-12-31'", "hour", number(-25), kSame},
      {"ts >= '1969-12-31 00:00:01'", "hour", number(-25), "FALSE"},
      {"ts < '1969-01-01'", "year", number(-2), kSame},
      {"ts > '2024-01-01'", "hour", number(-1732919508), kSame},
      {"ts < '2024-01-01'", "hour", number(1732919507), kSame},
      {"ts = '2024-01-01'", "hour", number(1732919507), "FALSE"},
      {"date != '1970-01-02'", "day", number(1), "FALSE"},
      {"i = -1", "truncate[10]", number(-10), kSame},
      {"i = -1", "truncate[10]", number(0), "FALSE"},
      {"i <= 9", "truncate[10]", number(0), "TRUE"},
      {"dec < 0.10", "truncate[10]", Literal::Decimal(10), "FALSE"},
      // Where Java's arithmetic puts the least int.
      {"i < 0", "truncate[10]", number(2147483646), kSame},
      {"l = -2147483648", "truncate[10]", number(2147483646), kSame},
      {"s LIKE 'héllo%'", "truncate[2]", text("hé"), kSame},
      {"s LIKE 'hé%'", "truncate[2]", text("hé"), "TRUE"},
      {"s LIKE 'ha%'", "truncate[2]", text("hé"), "FALSE"},
      {"s NOT LIKE 'hello%'", "truncate[2]", text("he"), "s NOT STARTS WITH 'hello'"},
      {"s NOT LIKE 'h%'", "truncate[2]", text("he"), "FALSE"},
      {"s = 'h'", "truncate[2]", text("h"), "TRUE"},
      {"s = 'he'", "truncate[2]", text("he"), kSame},
      {"s < 'he'", "truncate[2]", text("he"), "FALSE"},
      // The spec gives the hash of 34 as 2017239379, and that of 14.20 as -500754589.
      {"i = 34", "bucket[100]", number(79), kSame},
      {"l = 34", "bucket[100]", number(78), "FALSE"},
      {"dec = 14.20", "bucket[100]", number(59), kSame},
      {"i != 34", "bucket[100]", number(79), "i != 34"},
      {"i != 34", "bucket[100]", number(78), "TRUE"},
      {"i < 34", "bucket[100]", number(99), kSame},
      {"i = 1", "void", {}, kSame},
      {"i = 1", "zorder", {}, kSame},
  };
  for (const Case& each : cases) {
    const ExprPtr filter = Filter(each.filter);
    const format::Field& source = *test::EveryType().Find(FieldIds(*filter).front());
    const PartitionFilter projected(filter, {0, {FieldOf(TermOf(source.name, each.transform))}});
    EXPECT_EQ(Outcome(filter, projected.Residual({each.partition})), each.left) << each.filter;
    EXPECT_EQ(projected.MightMatch(std::vector{Bounds::Exactly(each.partition)}),
              each.left != "FALSE")
        << each.filter;
  }
}

TEST(PartitionFilter, UsesEveryFieldThatItCan) {
  format::PartitionField untyped = FieldOf(TermOf("l"));
  untyped.type = format::Primitive(format::TypeId::kUnknown);
  const PartitionFilter projected(
      Filter("l = 1 OR i = 34"),
      {0, {untyped, FieldOf(TermOf("i", "bucket[100]")), FieldOf(TermOf("i", "truncate[10]"))}});
  EXPECT_EQ(Text(projected.Residual({{}, Literal::Integer(79), Literal::Integer(30)})),
            "l = 1 OR i = 34");
  EXPECT_EQ(Text(projected.Residual({{}, Literal::Integer(79), Literal::Integer(40)})), "l = 1");
  EXPECT_EQ(Text(projected.Residual({{}, Literal::Integer(78), Literal::Integer(30)})), "l = 1");
  EXPECT_TRUE(projected.MightMatch({}));
}

// The partition that Java's arithmetic gives, overflows included. `bits` is the width that the
// column had when the value was written.
int64_t JavaPartition(const Term& source, int64_t value, int bits) {
  const auto wrap = [](format::Int128 number, int width) {
    return width == 32 ? static_cast<int32_t>(number) : static_cast<int64_t>(number);
  };
  if (source.type->is_timestamp()) {
    const int64_t second = UnitsPerSecond(*source.type);
    const bool slips = value < 0 && format::FloorMod(value, second) == second - 1;
    const Literal seen = Literal::Integer(slips ? value - second : value);
    return wrap(source.transform.Apply(*source.type, seen).integer(), 32);
  }
  const int64_t width = source.transform.parameter;
  return wrap(format::Int128{value} - wrap(value % width + width, bits) % width, bits);
}

// Each of `values` as a row, under every test against each of them.
void ExpectRightInJavasPartitions(const Term& source, const std::vector<int64_t>& values) {
  const Term plain{source.field_id, source.type};
  std::vector<ExprPtr> filters;
  for (const Term& term : {plain, source}) {
    for (const int64_t value : values) {
      const Literal operand = term.transform.Apply(*term.type, Literal::Integer(value));
      for (const Op op : {Op::kLt, Op::kLtEq, Op::kGt, Op::kGtEq, Op::kEq, Op::kNotEq}) {
        filters.push_back(Predicate(op, term, {operand}));
      }
    }
  }
  for (const ExprPtr& filter : filters) {
    const PartitionFilter projected(filter, {0, {FieldOf(source)}});
    for (const int64_t value : values) {
      for (const int bits : {32, 64}) {
        if (bits == 32 ? !std::in_range<int32_t>(value) : source.type->id == format::TypeId::kInt) {
          continue;
        }
        const Literal row = Literal::Integer(value);
        const Literal partition = Literal::Integer(JavaPartition(source, value, bits));
        const bool matches = Matches(*filter, row);
        ASSERT_EQ(Matches(*projected.Residual({partition}), row), matches)
            << Text(filter) << " of " << value << " under " << source.transform.ToString();
        ASSERT_TRUE(!matches || projected.MightMatch(std::vector{Bounds::Exactly(partition)}))
            << Text(filter) << " of " << value << " under " << source.transform.ToString();
      }
    }
  }
}

TEST(PartitionFilter, FindsIntegersWhereJavasTruncationWrapsAround) {
  for (const int64_t width : {1, 3, 10, 16, 1 << 30, (1 << 30) + 1, 2'000'000'000, INT32_MAX}) {
    const std::string transform = "truncate[" + std::to_string(width) + "]";
    std::vector<int64_t> values = {-1, 0, 1'000'000'000, INT32_MAX};
    const auto add_least = [&](int64_t least) {
      const int64_t first_whole = least / width * width;
      values.insert(values.end(), {least, least + 1, std::max(first_whole, least + 1) - 1,
                                   first_whole, least + width});
    };
    add_least(INT32_MIN);
    ExpectRightInJavasPartitions(TermOf("i", transform), values);
    add_least(INT64_MIN);
    values.insert(values.end(), {int64_t{INT32_MIN} - 1, INT64_MAX});
    ExpectRightInJavasPartitions(TermOf("l", transform), values);
  }
}

TEST(PartitionFilter, FindsTimesThatJavaPutsOneTooLowOrWrapsAround) {
  for (const char* column : {"ts", "ns"}) {
    const int64_t second = UnitsPerSecond(*TermOf(column).type);
    std::vector<int64_t> values = {INT64_MIN, INT64_MAX};
    std::vector<int64_t> hours = {-365 * 24, -31 * 24, -24, -1, 0};
    if (second == format::kMicrosPerSecond) hours.insert(hours.end(), {INT32_MIN, 1LL << 31});
    for (const int64_t hour : hours) {
      const int64_t start = hour * format::kSecondsPerHour * second;
      values.insert(values.end(), {start - 1, start, start + second - 1, start + second});
    }
    for (const char* transform : {"year", "month", "day", "hour"}) {
      ExpectRightInJavasPartitions(TermOf(column, transform), values);
    }
  }
}

// Java's order: each half is a signed number.
bool SignedUuidLess(const Literal& a, const Literal& b) {
  const auto flipped = [](std::string bytes) {
    for (const size_t at : {0, 8}) bytes[at] = static_cast<char>(bytes[at] ^ 0x80);
    return bytes;
  };
  return flipped(a.bytes()) < flipped(b.bytes());
}

// True bounds, of which some parts are forgotten or loosened as writers do.
Bounds RandomBounds(std::vector<Literal> values, const format::Type& type,
                    test::RandomPredicates& random) {
  Bounds bounds;
  bounds.may_have_null = std::erase(values, Literal()) > 0 || random.Below(4) == 0;
  bounds.may_have_nan =
      std::erase_if(values, std::mem_fn(&Literal::is_nan)) > 0 || random.Below(4) == 0;
  bounds.may_have_value = !values.empty() || random.Below(4) == 0;
  if (values.empty()) return bounds;
  const bool signed_order = type.id == format::TypeId::kUuid && random.Below(2) == 0;
  bounds.unsigned_uuids = !signed_order && random.Below(2) == 0;
  std::ranges::sort(values, [&](const Literal& a, const Literal& b) {
    return signed_order ? SignedUuidLess(a, b) : a.Compare(b) < 0;
  });
  if (random.Below(8) != 0) bounds.lower = values.front();
  if (random.Below(8) != 0) bounds.upper = values.back();
  if (type.id == format::TypeId::kString && random.Below(2) == 0) {
    bounds.lower = format::Transform::Parse("truncate[1]").Apply(type, bounds.lower);
  }
  return bounds;
}

TEST(Pruning, NeverChangesWhichRowsMatch) {
  int proofs = 0;
  int residual_proofs = 0;
  for (uint64_t seed = 0; seed < 15'000; ++seed) {
    test::RandomPredicates random(seed);
    const format::Field& column = random.Column();
    const ExprPtr filter = random.Predicate({&column});
    const Term source{column.id, column.type, random.Transform(*column.type)};
    const PartitionFilter projected(filter, {0, {FieldOf(source)}});
    const bool old_java = source.transform.kind >= format::Transform::Kind::kYear &&
                          (source.transform.ToString() != "day" || column.type->is_timestamp());

    std::vector<Literal> rows(1 + random.Below(3));
    std::vector<Literal> partitions;
    for (Literal& row : rows) {
      row = random.Value(*column.type);
      Literal& partition = partitions.emplace_back(source.transform.Apply(*column.type, row));
      if (old_java && !row.is_null() && row.integer() < 0 && random.Below(2) == 0) {
        partition = Literal::Integer(partition.integer() + 1);
      }
    }
    const ExprPtr simpler = Under(filter, RandomBounds(rows, *column.type, random));
    const bool might_match =
        projected.MightMatch(std::vector{RandomBounds(partitions, *source.result_type(), random)});
    proofs += simpler != filter ? 1 : 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool matches = Matches(*filter, rows[i]);
      const ExprPtr residual = projected.Residual({partitions[i]});
      residual_proofs += residual != filter ? 1 : 0;
      ASSERT_EQ(Matches(*simpler, rows[i]), matches) << seed << ": " << Text(filter);
      ASSERT_EQ(Matches(*residual, rows[i]), matches) << seed << ": " << Text(filter);
      ASSERT_EQ(Under(filter, Bounds::Exactly(rows[i])), Always(matches)) << seed;
      ASSERT_NE(Matches(*Not(filter), rows[i]), matches) << seed;
      ASSERT_TRUE(might_match || !matches) << seed << ": " << Text(filter);
    }
  }
  EXPECT_GT(proofs, 5000);
  EXPECT_GT(residual_proofs, 10'000);
}

}  // namespace
}  // namespace calve::expr

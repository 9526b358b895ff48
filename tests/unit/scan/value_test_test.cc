#include <arrow/array/array_primitive.h>
#include <arrow/type.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "calve/scan.h"
#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using CallersTest = test::CountingTable;

void KeepMultiplesOf25(const arrow::Array& values, bool /*are_rows*/, std::span<uint8_t> keep) {
  const auto& numbers = static_cast<const arrow::Int64Array&>(values);
  for (int64_t i = 0; i < numbers.length(); ++i) keep[i] &= numbers.Value(i) % 25 == 0 ? 1 : 0;
}

TEST_F(CallersTest, FiltersAndCanBeNegated) {
  const Expression::Column column = Col(NewScan().schema()->field(0)->name());
  const Expression round = column.Passes("round", KeepMultiplesOf25);
  std::vector<int64_t> values;
  test::TakeAll(NewScan({.filter = round}).Read({.ordered = true}), values);
  EXPECT_THAT(values, testing::ElementsAre(0, 25, 50));
  EXPECT_EQ(test::Ok(NewScan({.filter = !round && column < 30, .prune = false}).Count()), 28);
  EXPECT_FALSE(Expression(round.ToString()).status().ok());
}

TEST_F(CallersTest, AnExceptionFailsTheScan) {
  const auto refuse = [](const arrow::Array&, bool, std::span<uint8_t>) {
    throw std::runtime_error("not today");
  };
  const Expression filter = Col(NewScan().schema()->field(0)->name()).Passes("refuse", refuse);
  EXPECT_THAT(test::Failure(NewScan({.filter = filter}).Count()), testing::HasSubstr("not today"));
}

}  // namespace
}  // namespace calve

#include "calve/aggregate.h"

#include <arrow/array/array_primitive.h>

#include <atomic>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve::test {
namespace {

class ScanAggregateTest : public CountingTable {};

int64_t CellOf(const arrow::RecordBatch& row, const std::string& name) {
  return static_cast<const arrow::Int64Array&>(*row.GetColumnByName(name)).Value(0);
}

TEST_F(ScanAggregateTest, LowerBoundsChooseOneFileAndNoUpperBoundsAll) {
  const auto least = Ok(Aggregate(NewScan(), {.min = {"n"}}));
  const auto row = Ok(least->Next());
  EXPECT_EQ(CellOf(*row, "count"), kFiles * kRowsPerFile);
  EXPECT_EQ(CellOf(*row, "min(n)"), 0);
  EXPECT_EQ(Ok(least->Next()), nullptr);
  EXPECT_EQ(least->metrics().files, 1);

  const auto greatest = Ok(Aggregate(NewScan(), {.count = false, .max = {"n"}}));
  EXPECT_EQ(CellOf(*Ok(greatest->Next()), "max(n)"), every_row.back());
  EXPECT_EQ(greatest->metrics().files, kFiles);
}

TEST_F(ScanAggregateTest, LaterRoundsFollowAFileWithNoMatch) {
  const auto reader = Ok(Aggregate(NewScan({.filter = "n > 34"}), {.count = false, .min = {"n"}}));
  EXPECT_EQ(CellOf(*Ok(reader->Next()), "min(n)"), 35);
}

TEST_F(ScanAggregateTest, ACancelledOneFails) {
  const auto reader = Ok(Aggregate(NewScan(), {.min = {"n"}}));
  reader->Cancel();
  EXPECT_TRUE(reader->Next().status().IsCancelled());
}

TEST_F(ScanAggregateTest, ThreadsShareTheCountsOfGroups) {
  const auto reader = Ok(CountGroups(NewScan({.filter = "n >= 15"}), {.keys = {{"_file"}}}));
  std::atomic<int64_t> total = 0;
  const auto add_up = [&] {
    while (const auto batch = Ok(reader->Next())) {
      const auto counts = std::static_pointer_cast<arrow::Int64Array>(batch->column(1));
      for (int64_t row = 0; row < counts->length(); ++row) total += counts->Value(row);
    }
  };
  std::jthread other(add_up);
  add_up();
  other.join();
  EXPECT_EQ(total, kFiles * kRowsPerFile - 15);
}

TEST_F(ScanAggregateTest, OnlyTimesHavePeriods) {
  EXPECT_TRUE(CountGroups(NewScan(), {.keys = {{"n", Period::kDay}}}).status().IsInvalid());
}

}  // namespace
}  // namespace calve::test

#include "calve/changes.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <thread>

#include "scan/counting_table.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Ok;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

// Snapshot 1 has the first two files, and snapshot 2 the rest.
class ChangesTest : public test::CountingTable {
 protected:
  Table Open() const {
    const auto snapshot = [&](int id, const std::vector<int>& files) {
      std::vector<std::string> manifests;
      manifests.reserve(files.size());
      for (const int file : files)
        manifests.push_back(fmt::format("{}/{}.avro", folder.path(), file));
      return fmt::format(R"({{"snapshot-id":{},"timestamp-ms":0,"manifests":{}}})", id, manifests);
    };
    const std::string metadata = fmt::format(
        R"({{"format-version":1,"location":"{}","partition-spec":[],"current-snapshot-id":2,
        "schema":{{"fields":[{{"id":1,"name":"n","type":"long","required":false}}]}},
        "snapshots":[{},{}]}})",
        folder.path(), snapshot(1, {0, 1}), snapshot(2, {2, 3, 4, 5}));
    return Ok(Table::Open(runtime, folder.Write("v2.metadata.json", metadata)));
  }

  const Changes changes = Ok(Changes::Make(Open(), {.from = 1, .key = {"n"}}));
};

TEST_F(ChangesTest, IsReadAgainAndTwiceAtOnceAndReturnsTheBudget) {
  EXPECT_EQ(changes.from_snapshot_id(), 1);
  EXPECT_EQ(changes.to_snapshot_id(), 2);
  const auto first = Ok(changes.Read());
  EXPECT_TRUE(first->schema()->Equals(*changes.schema()));
  std::vector<int64_t> interrupted;
  ASSERT_TRUE(test::TakeBatch(*first, interrupted));
  std::vector<int64_t> whole;
  test::TakeAll(changes.Read({.callers_decode = true, .compact_arrays = true}), whole);
  test::TakeAll(first, interrupted);
  EXPECT_THAT(whole, UnorderedElementsAreArray(every_row));
  EXPECT_THAT(interrupted, UnorderedElementsAreArray(every_row));
  EXPECT_EQ(first->metrics().rows, std::ssize(every_row));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(ChangesTest, CallersAtOnceGetBatchesOfTheirOwn) {
  const auto reader = Ok(changes.Read());
  std::vector<int64_t> mine;
  std::vector<int64_t> theirs;
  std::thread other([&] { test::TakeAll(reader, theirs); });
  test::TakeAll(reader, mine);
  other.join();
  mine.insert(mine.end(), theirs.begin(), theirs.end());
  EXPECT_THAT(mine, UnorderedElementsAreArray(every_row));
}

TEST_F(ChangesTest, IsCancelledOrClosedAfterAnyBatch) {
  const auto batches = std::ssize(Ok(Ok(changes.Read())->ToRecordBatches()));
  for (int64_t taken = 0; taken <= batches; ++taken) {
    const auto cancelled = Ok(changes.Read());
    const auto closed = Ok(changes.Read());
    for (int64_t i = 0; i < taken; ++i) ASSERT_TRUE(Ok(cancelled->Next()) && Ok(closed->Next()));
    cancelled->Cancel();
    Ok(closed->Close());
    EXPECT_TRUE(cancelled->Next().status().IsCancelled());
    EXPECT_TRUE(cancelled->Next().status().IsCancelled());
    EXPECT_THAT(test::Failure(closed->Next()), HasSubstr("closed"));
    EXPECT_EQ(runtime.memory_in_use(), 0);
  }
}

TEST_F(ChangesTest, AFailureIsRepeatedAndReturnsTheBudget) {
  std::filesystem::remove(DataFile(5));
  const auto reader = Ok(changes.Read());
  EXPECT_THAT(test::Failure(reader->ToRecordBatches()), HasSubstr("5.parquet"));
  EXPECT_THAT(test::Failure(reader->Next()), HasSubstr("5.parquet"));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(ChangesTest, WithNoColumnsGivesTheChangeInTheCount) {
  const Changes counted =
      Ok(Changes::Make(Open(), {.from = "1", .columns = std::vector<std::string>()}));
  const auto reader = Ok(counted.Read());
  Ok(reader->ToRecordBatches());
  EXPECT_EQ(counted.schema()->num_fields(), 1);
  EXPECT_EQ(reader->metrics().rows, 2 * kRowsPerFile);
}

TEST_F(ChangesTest, RefusesBadOptions) {
  EXPECT_THAT(test::Failure(Changes::Make(Open(), {})), HasSubstr("start from"));
  EXPECT_THAT(test::Failure(Changes::Make(Open(), {.from = 1, .change_column = ""})),
              HasSubstr("empty"));
  EXPECT_THAT(test::Failure(changes.Read({.batch_size = 0})), HasSubstr("batch size"));
}

}  // namespace
}  // namespace calve

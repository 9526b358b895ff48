#include "calve/scan.h"

#include <arrow/array/array_primitive.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "scan/counting_table.h"
#include "scan/state.h"
#include "scan/task_reader.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Failure;
using test::Ok;
using test::TakeAll;
using test::TakeBatch;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

using ScanApi = test::CountingTable;

TEST_F(ScanApi, ReadsAgainAndTwiceAtOnce) {
  const Scan scan = NewScan();
  for (int round = 0; round < 2; ++round) {
    const auto stalled = Ok(scan.Read({.ordered = true}));
    std::vector<int64_t> in_order;
    ASSERT_TRUE(TakeBatch(*stalled, in_order));
    std::vector<int64_t> here;
    std::vector<int64_t> there;
    {
      const std::jthread other([&] { TakeAll(scan.Read({.planning = Planning::kEager}), there); });
      TakeAll(scan.Read({.threads = 1, .open_ahead = 0, .batch_size = 1}), here);
    }
    TakeAll(stalled, in_order);
    EXPECT_EQ(in_order, every_row);
    EXPECT_THAT(here, UnorderedElementsAreArray(every_row));
    EXPECT_THAT(there, UnorderedElementsAreArray(every_row));
    EXPECT_EQ(Ok(stalled->Next()), nullptr);
    EXPECT_EQ(stalled->metrics().rows, std::ssize(every_row));
    EXPECT_EQ(runtime.memory_in_use(), 0);
  }
}

TEST_F(ScanApi, AStalledReaderStarvesNoOther) {
  runtime = Runtime({.memory_limit = 1, .threads = 3});
  const auto stalled = Ok(NewScan().Read());
  ASSERT_NE(Ok(stalled->Next()), nullptr);
  std::vector<int64_t> values;
  TakeAll(NewScan().Read({.ordered = true}), values);
  EXPECT_EQ(values, every_row);
}

TEST_F(ScanApi, AnEnginesThreadsShareOneReader) {
  const auto reader = Ok(NewScan().Read({.threads = 3, .batch_size = 1, .callers_decode = true}));
  std::vector<std::vector<int64_t>> shares(3);
  {
    std::vector<std::jthread> threads;
    threads.reserve(shares.size());
    for (auto& share : shares) threads.emplace_back([&] { TakeAll(reader, share); });
  }
  std::vector<int64_t> values;
  for (const auto& share : shares) values.insert(values.end(), share.begin(), share.end());
  EXPECT_THAT(values, UnorderedElementsAreArray(every_row));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(ScanApi, NarrowingPassesOverRowGroupsThatCannotMatch) {
  // With more than one place, a later row group may be decoded before the first.
  const auto reader =
      Ok(NewScan().Read({.threads = 1, .open_ahead = 0, .ordered = true, .full_batches = false}));
  const std::string column = reader->schema()->field(0)->name();
  std::vector<int64_t> values;
  ASSERT_TRUE(TakeBatch(*reader, values));
  EXPECT_THAT(Failure(reader->Narrow("no_such_column = 1")), HasSubstr("no_such_column"));
  Ok(reader->Narrow(column + " = 5 or " + column + " = 58"));
  TakeAll(reader, values);
  EXPECT_THAT(values, testing::ElementsAre(0, 1, 4, 5, 58, 59));
}

TEST_F(ScanApi, NarrowingKnowsTheTimeAndEmptyTextUndoesIt) {
  for (const char* every_one : {"now() > TIMESTAMP '2020-01-01'", ""}) {
    const auto reader = Ok(NewScan().Read({.ordered = true}));
    Ok(reader->Narrow("n = 5"));
    Ok(reader->Narrow(every_one));
    std::vector<int64_t> values;
    TakeAll(reader, values);
    EXPECT_EQ(values, every_row);
  }
}

TEST_F(ScanApi, TheCacheSparesTheNextScanItsRequestsWithinItsBound) {
  for (const int64_t limit : {64 << 20, 32 << 10}) {
    runtime = Runtime({.memory_limit = limit, .threads = 2, .cache = true});
    std::vector<int64_t> requests;
    for (int round = 0; round < 2; ++round) {
      const auto reader = Ok(NewScan().Read({.ordered = true}));
      std::vector<int64_t> values;
      TakeAll(reader, values);
      EXPECT_EQ(values, every_row);
      requests.push_back(reader->metrics().requests);
    }
    EXPECT_GT(requests[0], 2 * kFiles);
    EXPECT_EQ(requests[1] == 0, limit > 1 << 20);
    EXPECT_LE(runtime.memory_in_use(), limit / 4);
  }
}

// Gives some tasks, and then blocks until it is cancelled.
class HeldSource final : public task::TaskSource {
 public:
  explicit HeldSource(std::vector<task::ScanTask> first) : first_(std::move(first)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    if (first_.empty()) released_.wait(false);
    return std::exchange(first_, {});
  }
  void Cancel() override {
    released_ = true;
    released_.notify_all();
  }

 private:
  std::vector<task::ScanTask> first_;
  std::atomic<bool> released_ = false;
};

TEST_F(ScanApi, LazilyTheFirstRowsComeBeforePlanningEnds) {
  const Scan scan = NewScan();
  const scan::ScanState& state = scan.state();
  const auto planner = plan::PlanTasks(state.request, state.table->NewExecution());
  auto held = std::make_unique<HeldSource>(Ok(planner->Next()));
  const auto reader =
      Ok(scan::ReadTasks(state.table->NewExecution(), state.request.context, std::move(held),
                         {.ordered = true, .full_batches = false}));
  std::vector<int64_t> values;
  ASSERT_TRUE(TakeBatch(*reader, values));
  EXPECT_THAT(values, testing::ElementsAre(0, 1));
}

TEST_F(ScanApi, WorkStartsWithTheFirstBatch) {
  const auto reader = Ok(NewScan().Read());
  EXPECT_EQ(reader->metrics().requests, 0);
  EXPECT_EQ(reader->metrics().snapshot_id, 1);
  EXPECT_TRUE(reader->schema()->Equals(*Ok(reader->Next())->schema(), true));
  EXPECT_GT(reader->metrics().requests, 0);
}

TEST_F(ScanApi, EveryWayToStopReturnsTheMemory) {
  for (int taken = 0; taken < 30; ++taken) {
    const auto start = [&] {
      auto reader = Ok(NewScan().Read({.batch_size = 1}));
      for (int i = 0; i < taken; ++i) EXPECT_NE(Ok(reader->Next()), nullptr);
      return reader;
    };
    start().reset();
    EXPECT_EQ(runtime.memory_in_use(), 0) << "dropped after " << taken;

    const auto closed = start();
    Ok(closed->Close());
    EXPECT_EQ(runtime.memory_in_use(), 0) << "closed after " << taken;
    EXPECT_THAT(Failure(closed->Next()), HasSubstr("closed"));
    Ok(closed->Close());
    EXPECT_EQ(closed->metrics().rows, taken);

    const auto cancelled = start();
    cancelled->Cancel();
    EXPECT_TRUE(cancelled->Next().status().IsCancelled());
    EXPECT_TRUE(cancelled->Next().status().IsCancelled());
    EXPECT_EQ(runtime.memory_in_use(), 0) << "cancelled after " << taken;
  }
}

TEST_F(ScanApi, ACancelFromAnotherThreadNeverPassesForTheEnd) {
  const Scan scan = NewScan();
  for (int round = 0; round < 30; ++round) {
    const auto reader = Ok(scan.Read({.batch_size = 1}));
    const std::jthread canceller([&] {
      while (reader->metrics().rows < round) std::this_thread::yield();
      reader->Cancel();
    });
    const auto batches = reader->ToRecordBatches();
    if (batches.ok()) {
      EXPECT_EQ(batches->size(), every_row.size());
    } else {
      EXPECT_TRUE(batches.status().IsCancelled()) << batches.status().ToString();
    }
  }
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(ScanApi, AReaderOutlivesItsScanAndABatchItsReader) {
  auto reader = Ok(NewScan({.filter = "n > 40"}).Read({.ordered = true}));
  runtime = Runtime();
  const auto batch = Ok(reader->Next());
  reader.reset();
  Ok(batch->ValidateFull());
  EXPECT_EQ(std::static_pointer_cast<arrow::Int64Array>(batch->column(0))->Value(0), 41);
}

TEST_F(ScanApi, AFailureEndsTheStreamAndIsRepeated) {
  std::filesystem::remove(DataFile(3));
  const auto reader = Ok(NewScan().Read());
  const Status failure = reader->ToRecordBatches().status();
  EXPECT_THAT(Failure(failure), HasSubstr(DataFile(3)));
  EXPECT_EQ(runtime.memory_in_use(), 0);
  reader->Cancel();
  EXPECT_EQ(Failure(reader->Next()), failure.message());
}

TEST_F(ScanApi, CountsWithoutOpeningWhatTheManifestsProve) {
  EXPECT_EQ(Ok(NewScan({.filter = "n >= 15"}).Count()), 45);
  std::filesystem::remove(DataFile(kFiles - 1));
  EXPECT_EQ(Ok(NewScan().Count()), 60);
  EXPECT_EQ(Ok(NewScan({.limit = 25}).Count()), 25);
  EXPECT_THAT(Failure(NewScan({.prune = false}).Count()), HasSubstr(DataFile(kFiles - 1)));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST_F(ScanApi, RefusesImpossibleOptions) {
  const Scan scan = NewScan();
  EXPECT_THAT(Failure(scan.Read({.threads = -1})), HasSubstr("threads"));
  EXPECT_THAT(Failure(scan.Read({.open_ahead = -1})), HasSubstr("open-ahead"));
  EXPECT_THAT(Failure(scan.Count({.batch_size = 0})), HasSubstr("batch size"));
}

}  // namespace
}  // namespace calve

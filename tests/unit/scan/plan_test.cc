#include "calve/plan.h"

#include <arrow/scalar.h>
#include <sys/stat.h>

#include <thread>

#include "scan/counting_table.h"
#include "scan/state.h"
#include "support/results.h"

namespace calve {
namespace {

using test::Failure;
using test::Ok;
using test::TakeAll;
using test::TakeBatch;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAreArray;

class PlanApi : public test::CountingTable {
 protected:
  static ShardOptions Options(Assignment policy, int partitions = 1) {
    return {.shards = 2, .partitions = partitions, .assignment = policy, .names = {}};
  }
};

TEST_F(PlanApi, APlanRunsAgainAndTwiceAtOnce) {
  const Plan plan = Ok(Plan::Make(NewScan(), {.split_size = 200}));
  EXPECT_GT(plan.tasks().size(), 2 * kFiles);
  for (int round = 0; round < 2; ++round) {
    const auto first = Ok(plan.Read());
    const auto second = Ok(RunTasks(runtime, plan.tasks()));
    std::vector<int64_t> from_first;
    std::vector<int64_t> from_second;
    while (TakeBatch(*first, from_first)) TakeBatch(*second, from_second);
    TakeAll(second, from_second);
    EXPECT_THAT(from_first, UnorderedElementsAreArray(every_row));
    EXPECT_THAT(from_second, UnorderedElementsAreArray(every_row));
  }
}

TEST_F(PlanApi, EachFileGroupRunsAloneAfterTravelling) {
  const Plan plan = Ok(Plan::Make(NewScan()));
  for (const Assignment policy : {Assignment::kGreedy, Assignment::kRoundRobin}) {
    std::vector<int64_t> values;
    for (const Shard& sent : Ok(plan.Assign(Options(policy, 3)))) {
      const Shard shard = Ok(Shard::FromJson(sent.ToJson()));
      for (size_t group = 0; group < 3; ++group) TakeAll(shard.RunGroup(runtime, group), values);
      EXPECT_THAT(Failure(shard.RunGroup(runtime, 3)), HasSubstr("no group 3"));
    }
    EXPECT_THAT(values, UnorderedElementsAreArray(every_row));
  }
}

TEST_F(PlanApi, LazyShardsAndStreamsGiveEveryRow) {
  const Scan scan = NewScan();
  std::vector<int64_t> from_shards;
  for (const Shard& shard : Ok(MakeLazyShards(scan, Options(Assignment::kGreedy)))) {
    EXPECT_EQ(shard.manifest_uris().size(), kFiles / 2);
    EXPECT_TRUE(Ok(shard.schema())->Equals(*scan.schema()));
    TakeAll(shard.Run(runtime), from_shards);
  }
  EXPECT_THAT(from_shards, UnorderedElementsAreArray(every_row));

  std::vector<int64_t> from_tasks;
  TaskStream stream = Ok(StreamTasks(scan));
  for (auto tasks = Ok(stream.Next()); !tasks.empty(); tasks = Ok(stream.Next())) {
    for (const Task& task : tasks)
      TakeAll(RunTasks(runtime, {Ok(Task::FromJson(task.ToJson()))}), from_tasks);
  }
  EXPECT_THAT(from_tasks, UnorderedElementsAreArray(every_row));
}

TEST_F(PlanApi, TheTasksOfALimitGiveItsRowsInAll) {
  const std::vector<Task> tasks = Ok(Plan::Make(NewScan({.limit = 25}))).tasks();
  std::vector<int64_t> values;
  for (const Task& task : tasks) TakeAll(RunTasks(runtime, {task}), values);
  EXPECT_THAT(values, UnorderedElementsAreArray(every_row.data(), 25));
  EXPECT_THAT(Failure(RunTasks(runtime, {tasks.at(0), tasks.at(1), tasks.at(0)})),
              HasSubstr("twice"));
}

TEST_F(PlanApi, ALimitIsMetWhereFilesGiveFewerRowsThanTheirManifestsPromise) {
  for (int round = 0; round < 20; ++round) {
    const auto reader = Ok(NewScan({.limit = 15}).Read({.batch_size = 2}));
    Ok(reader->Narrow("n >= 40"));
    std::vector<int64_t> values;
    std::vector<int64_t> others;
    {
      const std::jthread other([&] { TakeAll(reader, others); });
      TakeAll(reader, values);
    }
    values.insert(values.end(), others.begin(), others.end());
    EXPECT_THAT(values, testing::AllOf(testing::SizeIs(15), testing::Each(testing::Ge(40))));
  }
}

TEST_F(PlanApi, StatisticsAreArrowValues) {
  const Plan plan = Ok(Plan::Make(NewScan()));
  EXPECT_EQ(Ok(plan.statistics()).rows, (Estimate<int64_t>{60, Precision::kExact}));
  const ColumnStatistics column =
      Ok(Ok(plan.Assign(Options(Assignment::kRoundRobin)))[1].statistics()).columns.at(0);
  EXPECT_EQ(column.name, "n");
  ASSERT_EQ(column.min.precision, Precision::kExact);
  EXPECT_TRUE(column.min.value->Equals(arrow::Int64Scalar(10)));
  EXPECT_EQ(column.max.precision, Precision::kAbsent);
}

TEST_F(PlanApi, ARouterSeesFilesAndPicksWorkers) {
  const std::vector<Shard> shards =
      Ok(Ok(Plan::Make(NewScan())).Assign(Options(Assignment::kRoundRobin)));
  const Router by_file = [&](const Shard& shard, size_t) -> Result<size_t> {
    return shard.groups().at(0).at(0).uri() == DataFile(0) ? 2 : 0;
  };
  EXPECT_THAT(Ok(Route(shards, 3)), ElementsAre(0, 1));
  EXPECT_THAT(Ok(Route(shards, 1)), ElementsAre(0, 0));
  EXPECT_THAT(Ok(Route(shards, 3, by_file)), ElementsAre(2, 0));
  EXPECT_THAT(Failure(Route(shards, 2, by_file)), HasSubstr("chose worker 2 for shard 0"));
  EXPECT_THAT(Failure(Route(shards, 0)), HasSubstr("no workers"));
}

TEST_F(PlanApi, AWorkerRefusesARelocationWithAnEmptySide) {
  const std::vector<Task> tasks = Ok(Plan::Make(NewScan())).tasks();
  EXPECT_THAT(Failure(RunTasks(runtime, tasks, {.storage = {.relocations = {{"/old", ""}}}})),
              HasSubstr("empty side"));
}

struct Exhausted final : task::TaskSource {
  Result<std::vector<task::ScanTask>> Next() override { throw std::bad_alloc(); }
  void Cancel() override {}
};

TEST_F(PlanApi, RunningOutOfMemoryIsAFailureAndNoException) {
  auto state = std::make_shared<scan::ScanState>(NewScan().state());
  const Scan scan(state);
  state->request.elsewhere = [](const auto&...) { return std::make_unique<Exhausted>(); };
  EXPECT_TRUE(Plan::Make(scan).status().IsOutOfMemory());
  EXPECT_TRUE(MakeLazyShards(scan, {}).status().IsOutOfMemory());
  EXPECT_TRUE(Ok(StreamTasks(scan)).Next().status().IsOutOfMemory());

  state->request.elsewhere = [](const auto&...) -> std::unique_ptr<Exhausted> {
    throw std::bad_alloc();
  };
  EXPECT_TRUE(StreamTasks(scan).status().IsOutOfMemory());
  EXPECT_TRUE(scan.Read().status().IsOutOfMemory());
  EXPECT_TRUE(scan.Count().status().IsOutOfMemory());
}

TEST_F(PlanApi, AWaitForInputCanBeCancelled) {
  const std::string fifo = folder.path() + "/fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  TaskStream stream = TaskStream::FromFiles({fifo});
  const std::jthread canceller([&] { stream.Cancel(); });
  EXPECT_TRUE(stream.Next().status().IsCancelled());
}

}  // namespace
}  // namespace calve

#include "calve/plan.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "calve/table.h"
#include "format/literal_binary.h"
#include "read/columns/arrow_types.h"
#include "support/avro_writer.h"
#include "support/results.h"

namespace calve {
namespace {

using test::AvroBytes;
using test::AvroLong;
using test::Failure;
using test::Ok;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAreArray;

constexpr int64_t kFiles = 6;
constexpr int64_t kRowsPerFile = 10;

std::vector<int64_t> Counting(int64_t count) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// False at the end.
bool TakeBatch(Reader& reader, std::vector<int64_t>& values) {
  const auto batch = Ok(reader.Next());
  if (batch == nullptr) return false;
  const auto column = std::static_pointer_cast<arrow::Int64Array>(batch->column(0));
  values.insert(values.end(), column->raw_values(), column->raw_values() + column->length());
  return true;
}

void TakeAll(const Result<std::shared_ptr<Reader>>& reader, std::vector<int64_t>& values) {
  while (TakeBatch(*Ok(reader), values)) {
  }
}

// A table of one column that counts from 0, in files of five row groups, with a manifest each.
class PlanApi : public testing::Test {
 protected:
  PlanApi() {
    std::filesystem::create_directories(folder);
    std::vector<std::string> manifests;
    for (int64_t i = 0; i < kFiles; ++i) manifests.push_back(WriteManifest(i));
    const std::string list = Write("list", test::AvroFile(R"({"type":"record","name":"m","fields":[
        {"name":"manifest_path","type":"string"},{"name":"partition_spec_id","type":"int"}]})",
                                                          manifests));
    Write("v1.metadata.json",
          fmt::format(R"({{"format-version":1,"location":"{}","partition-spec":[],
        "schema":{{"fields":[{{"id":1,"name":"n","type":"long","required":false}}]}},"current-snapshot-id":1,
        "snapshots":[{{"snapshot-id":1,"timestamp-ms":0,"manifest-list":"{}"}}]}})",
                      folder.string(), list));
  }
  ~PlanApi() override { std::filesystem::remove_all(folder); }

  std::string Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::string WriteManifest(int64_t number) const {
    const format::TypePtr type = format::Primitive(format::TypeId::kLong);
    const std::string path = folder / fmt::format("{}.parquet", number);
    arrow::Int64Builder builder;
    for (const int64_t row : Counting(kRowsPerFile))
      Ok(builder.Append(number * kRowsPerFile + row));
    const auto rows = arrow::Table::Make(read::ToArrowSchema({{1, "n", type, false, {}, {}, {}}}),
                                         {Ok(builder.Finish())});
    Ok(parquet::arrow::WriteTable(*rows, arrow::default_memory_pool(),
                                  Ok(arrow::io::FileOutputStream::Open(path)), 2));

    const std::string least =
        format::LiteralToBinary(*type, format::Literal::Integer(number * kRowsPerFile));
    const std::string entry = AvroLong(1) + AvroBytes(path) + AvroBytes("PARQUET") +
                              AvroLong(kRowsPerFile) +
                              AvroLong(static_cast<int64_t>(std::filesystem::file_size(path))) +
                              AvroLong(1) + AvroLong(1) + AvroBytes(least) + AvroLong(0);
    const std::string manifest =
        test::AvroFile(R"({"type":"record","name":"e","fields":[{"name":"status","type":"int"},
        {"name":"data_file","type":{"type":"record","name":"f","fields":[{"name":"file_path","type":"string"},
        {"name":"file_format","type":"string"},{"name":"partition","type":{"type":"record","name":"p","fields":[]}},
        {"name":"record_count","type":"long"},{"name":"file_size_in_bytes","type":"long"},
        {"name":"lower_bounds","type":{"type":"array","items":{"type":"record","name":"b","fields":[
        {"name":"key","type":"int"},{"name":"value","type":"bytes"}]}}}]}}]})",
                       {entry});
    return AvroBytes(Write(fmt::format("{}.avro", number), manifest)) + AvroLong(0);
  }

  Scan NewScan() const {
    return Ok(Ok(Table::Open(runtime, folder / "v1.metadata.json")).NewScan());
  }

  static ShardOptions Options(Assignment policy, int partitions = 1) {
    return {.shards = 2, .partitions = partitions, .assignment = policy, .names = {}};
  }

  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / fmt::format("calve-plan-{}", getpid());
  const Runtime runtime;
  const std::vector<int64_t> every_row = Counting(kFiles * kRowsPerFile);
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
    return shard.groups().at(0).at(0).uri() == folder / "0.parquet" ? 2 : 0;
  };
  EXPECT_THAT(Ok(Route(shards, 3)), ElementsAre(0, 1));
  EXPECT_THAT(Ok(Route(shards, 1)), ElementsAre(0, 0));
  EXPECT_THAT(Ok(Route(shards, 3, by_file)), ElementsAre(2, 0));
  EXPECT_THAT(Failure(Route(shards, 2, by_file)), HasSubstr("chose worker 2 for shard 0"));
  EXPECT_THAT(Failure(Route(shards, 0)), HasSubstr("no workers"));
}

TEST_F(PlanApi, AWaitForInputCanBeCancelled) {
  const std::string fifo = folder / "fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  TaskStream stream = TaskStream::FromFiles({fifo});
  const std::jthread canceller([&] { stream.Cancel(); });
  EXPECT_TRUE(stream.Next().status().IsCancelled());
}

}  // namespace
}  // namespace calve

#include "plan/planner.h"

#include <fmt/format.h>

#include <mutex>

#include "format/literal_binary.h"
#include "format/metadata_columns.h"
#include "support/avro_writer.h"
#include "support/json.h"
#include "support/predicates.h"
#include "support/results.h"
#include "support/scripted.h"

// What real writers do to manifests is tested through the program. These tests look at the tasks,
// and at what it cost to make them.
namespace calve::plan {
namespace {

using task::ScanTask;
using test::AvroBytes;
using test::AvroLong;
using test::Failure;
using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kTable = R"({
  "format-version": 2, "table-uuid": "u", "location": "t", "last-updated-ms": 0,
  "current-schema-id": 0, "default-spec-id": 0, "current-snapshot-id": 1,
  "schemas": [{"type": "struct", "schema-id": 0, "fields": [
    {"id": 1, "name": "x", "type": "long", "required": false},
    {"id": 2, "name": "p", "type": "long", "required": false}]}],
  "partition-specs": [{"spec-id": 0, "fields": [
    {"source-id": 2, "field-id": 1000, "name": "p", "transform": "identity"}]}],
  "snapshots": [{"snapshot-id": 1, "timestamp-ms": 0, "manifest-list": "list"}]})";

constexpr std::string_view kListSchema = R"({"type": "record", "name": "m", "fields": [
  {"name": "manifest_path", "type": "string"}, {"name": "manifest_length", "type": "long"},
  {"name": "partition_spec_id", "type": "int"}, {"name": "content", "type": "int"},
  {"name": "sequence_number", "type": "long"},
  {"name": "partitions", "type": {"type": "array", "items": {"type": "record", "name": "s",
    "fields": [{"name": "lower_bound", "type": "bytes"}, {"name": "upper_bound", "type": "bytes"}]}}}]})";

constexpr std::string_view kEntrySchema = R"({"type": "record", "name": "e", "fields": [
  {"name": "status", "type": "int"},
  {"name": "data_file", "type": {"type": "record", "name": "f", "fields": [
    {"name": "content", "type": "int"}, {"name": "file_path", "type": "string"},
    {"name": "file_format", "type": "string"},
    {"name": "partition", "type": {"type": "record", "name": "p", "fields": [{"name": "p", "type": "long"}]}},
    {"name": "record_count", "type": "long"}, {"name": "file_size_in_bytes", "type": "long"},
    {"name": "null_value_counts", "type": {"type": "array", "items": {"type": "record", "name": "c",
      "fields": [{"name": "key", "type": "int"}, {"name": "value", "type": "long"}]}}},
    {"name": "lower_bounds", "type": {"type": "array", "items": {"type": "record", "name": "b",
      "fields": [{"name": "key", "type": "int"}, {"name": "value", "type": "bytes"}]}}},
    {"name": "upper_bounds", "type": {"type": "array", "items": "b"}}]}}]})";

std::string Bound(int64_t value) {
  return AvroBytes(format::LiteralToBinary(*format::Primitive(format::TypeId::kLong),
                                           format::Literal::Integer(value)));
}

// Ten rows in 100 bytes. It claims the same bounds for `x` and for `_pos`.
std::string Entry(const std::string& path, int64_t partition, int64_t lower = 0, int64_t upper = 9,
                  int content = 0) {
  const auto by_column = [](const std::string& value) {
    return AvroLong(2) + AvroLong(format::kPosColumnId) + value + AvroLong(1) + value + AvroLong(0);
  };
  return AvroLong(1) + AvroLong(content) + AvroBytes(path) + AvroBytes("PARQUET") +
         AvroLong(partition) + AvroLong(10) + AvroLong(100) + by_column(AvroLong(0)) +
         by_column(Bound(lower)) + by_column(Bound(upper));
}

Result<std::vector<ScanTask>> Drain(task::TaskSource& source) {
  std::vector<ScanTask> all;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<ScanTask> tasks, source.Next());
    if (tasks.empty()) return all;
    all.insert(all.end(), tasks.begin(), tasks.end());
  }
}

// Answers in rounds: nothing of a round until all of its reads have been made.
class RoundsStore final : public io::Store {
 public:
  RoundsStore(std::shared_ptr<io::Store> files, std::vector<size_t> rounds)
      : files_(std::move(files)), rounds_(std::move(rounds)) {}

  void Read(io::ReadRequest request, ReadCallback done) override {
    std::unique_lock lock(mutex_);
    held_.emplace_back(std::move(request), std::move(done));
    if (held_.size() < rounds_.at(round_)) return;
    ++round_;
    auto due = std::exchange(held_, {});
    lock.unlock();
    for (auto& [read, callback] : due) files_->Read(std::move(read), std::move(callback));
  }
  void List(std::string folder, io::CallContext context, ListCallback done) override {
    files_->List(std::move(folder), std::move(context), std::move(done));
  }
  io::AccessHints Hints(std::string_view uri) const override { return files_->Hints(uri); }

 private:
  std::shared_ptr<io::Store> files_;
  std::mutex mutex_;
  std::vector<size_t> rounds_;
  size_t round_ = 0;
  std::vector<std::pair<io::ReadRequest, ReadCallback>> held_;
};

class Planner : public testing::Test {
 protected:
  Planner() {
    store->answer_at_once = true;
    context.readable_schema = Ok(format::WithMetadataColumns(*context.schema, context.specs));
  }

  void AddManifest(int64_t partition, const std::vector<std::string>& entries, int content = 0) {
    const std::string path = fmt::format("m{}", listed.size());
    store->files[path] = test::AvroFile(kEntrySchema, entries);
    listed.push_back(AvroBytes(path) + AvroLong(std::ssize(store->files[path])) + AvroLong(0) +
                     AvroLong(content) + AvroLong(std::ssize(listed)) + AvroLong(1) +
                     Bound(partition) + Bound(partition + 1) + AvroLong(0));
  }

  PlanRequest Request(const std::string& filter = "true") {
    store->files["list"] = test::AvroFile(kListSchema, listed);
    return {table,
            Ok(ChooseSnapshot(*table, {})),
            std::make_shared<task::ScanContext>(context),
            Ok(test::ParseFilter(filter, *context.readable_schema)),
            {},
            2};
  }

  // Each task's path, with a `?` where it has rows left to test, and its deletes.
  std::vector<std::string> Describe(const std::unique_ptr<task::TaskSource>& source) {
    std::vector<std::string> lines;
    for (const ScanTask& task : Ok(Drain(*source))) {
      lines.push_back(task.file->path + (task.passes_every_row() ? "" : "?"));
      for (const auto& deletes : task.deletes) lines.back() += " -" + deletes->path;
    }
    return lines;
  }
  std::vector<std::string> Plan(const std::string& filter) {
    return Describe(PlanTasks(Request(filter), execution));
  }

  void AddSample() {
    AddManifest(0, {Entry("low", 0, 0, 4), Entry("both", 0, 0, 9), Entry("high", 0, 5, 9),
                    Entry("next", 1, 5, 9)});
    AddManifest(7, {Entry("far", 7)});
    AddManifest(0, {Entry("d0", 0, 0, 9, 1), Entry("d1", 1, 0, 9, 1)}, 1);
    AddManifest(7, {Entry("d7", 7, 0, 9, 1)}, 1);
  }

  const format::TableMetadataPtr table = Ok(test::ParseTableMetadata(kTable));
  task::ScanContext context{.schema = table->current_schema, .specs = table->specs};
  const std::shared_ptr<test::ScriptedStore> store = std::make_shared<test::ScriptedStore>();
  stream::Execution execution{runtime::MakeResources({.threads = 2}), store};
  std::vector<std::string> listed;
};

TEST_F(Planner, PrunesAtEveryLevelAndRecordsTheFunnel) {
  AddSample();
  EXPECT_THAT(Plan("p = 0 and x >= 5"), ElementsAre("both? -d0", "high -d0"));
  const Metrics metrics = execution.recorder->Read();
  EXPECT_THAT(
      (std::vector{metrics.manifests_total, metrics.manifests_read, metrics.files_considered,
                   metrics.rows_considered, metrics.bytes_considered, metrics.files_planned,
                   metrics.rows_planned, metrics.bytes_planned}),
      ElementsAre(4, 2, 4, 40, 400, 2, 20, 200));
  EXPECT_TRUE(metrics.planning_finished);
  EXPECT_EQ(store->log().size(), 3);
  EXPECT_EQ(execution.memory->used(), 0);
}

TEST_F(Planner, WithoutPruningLeavesTheWholeFilterOnEveryFile) {
  AddSample();
  context.prune = false;
  const PlanRequest request = Request("p = 0 and x >= 5");
  const std::vector<ScanTask> tasks = Ok(Drain(*PlanTasks(request, execution)));
  ASSERT_EQ(tasks.size(), 5);
  for (const ScanTask& task : tasks) EXPECT_EQ(task.residual, request.filter);
  EXPECT_EQ(tasks.back().deletes.size(), 1);
}

TEST_F(Planner, TrustsNoMetricsOfMetadataColumns) {
  AddManifest(0, {Entry("a", 0, 5, 9)});
  EXPECT_THAT(Plan("_pos < 5"), ElementsAre("a?"));
}

TEST_F(Planner, KeepsOnlyTheMetricsAskedFor) {
  AddSample();
  PlanRequest request = Request("x >= 5");
  EXPECT_TRUE(Ok(Drain(*PlanTasks(request, execution)))[0].file->metrics.empty());
  request.metrics_to_keep = {2, 1, 1};
  const ScanTask task = Ok(Drain(*PlanTasks(request, execution)))[0];
  ASSERT_EQ(task.file->metrics.size(), 1);
  EXPECT_EQ(task.file->metrics[0].null_count, 0);
  EXPECT_TRUE(task.deletes.front()->metrics.empty());
  EXPECT_EQ(task.deletes.front()->sequence_number, 2);
}

TEST_F(Planner, PlansSomeManifestsWithNoTable) {
  AddSample();
  ManifestPlanRequest share = WithoutTable(Request());
  share.manifests = Ok(ChooseManifests(Request(), execution));
  share.manifests.erase(share.manifests.begin());
  store->files.erase("list");
  EXPECT_THAT(Describe(PlanManifests(share, execution)), ElementsAre("far -d7"));
}

// A planner that needed a third round would wait here for ever.
TEST_F(Planner, TakesOneRoundTripForTheListAndOneForAllManifests) {
  for (int i = 0; i < 30; ++i) AddManifest(0, {Entry("f", 0, 0, 9, i % 2)}, i % 2);
  execution.store = std::make_shared<RoundsStore>(store, std::vector<size_t>{1, 30});
  EXPECT_EQ(Plan("true").size(), 15);
}

TEST_F(Planner, ALookupTakesAllManifestsAtOnceEvenUnderALimit) {
  for (int i = 0; i < 30; ++i) AddManifest(0, {Entry("f", 0, i, i)});
  context.limit = 1;
  execution.store = std::make_shared<RoundsStore>(store, std::vector<size_t>{1, 30});
  EXPECT_EQ(Plan("x = 29").size(), 1);
}

TEST_F(Planner, KeepsOrderAcrossLargeManifests) {
  std::vector<std::string> expected;
  for (int manifest = 0; manifest < 4; ++manifest) {
    std::vector<std::string> entries;
    for (int i = 0; i < 2500; ++i) {
      expected.push_back(std::to_string(expected.size()));
      entries.push_back(Entry(expected.back(), 0));
    }
    AddManifest(0, entries);
  }
  // A count, which has no column, holds a manifest's tasks until its totals have been checked.
  context.projection = {1};
  EXPECT_LE(Ok(PlanTasks(Request(), execution)->Next()).size(), 1000);
  EXPECT_TRUE(Plan("true") == expected);
}

TEST_F(Planner, UnderALimitStartsSmallButNeverEndsEarly) {
  for (int i = 0; i < 200; ++i) AddManifest(0, {Entry("f", 0)});
  context.limit = 1;
  // With no other thread, nothing runs ahead while this one looks.
  const auto jobs = std::make_shared<test::ManualExecutor>();
  execution.resources->compute = jobs;
  const auto source = PlanTasks(Request(), execution);
  EXPECT_TRUE(store->log().empty());
  EXPECT_EQ(Ok(source->Next()).size(), 1);
  EXPECT_LE(store->log().size(), 10);
  EXPECT_EQ(Ok(Drain(*source)).size(), 199);
  jobs->RunAll();
}

TEST_F(Planner, FailsWhereAnyFileIsMissingAndHoldsNoMemoryAfter) {
  AddSample();
  const PlanRequest request = Request();
  for (const auto& [path, bytes] : std::map(store->files)) {
    store->files.erase(path);
    auto source = PlanTasks(request, execution);
    EXPECT_THAT(Failure(Drain(*source)), HasSubstr(path + ": no such file"));
    EXPECT_THAT(Failure(source->Next()), HasSubstr(path));
    source.reset();
    EXPECT_EQ(execution.memory->used(), 0);
    store->files[path] = bytes;
  }
  EXPECT_FALSE(execution.recorder->Read().planning_finished);
}

TEST_F(Planner, LosesNoFileWhateverByteIsDamaged) {
  AddManifest(0, {Entry("a", 0), Entry("b", 0)});
  const PlanRequest request = Request("x > 100 or _pos = 1");
  std::string& manifest = store->files["m0"];
  int failures = 0;
  for (size_t at = test::AvroHeader(kEntrySchema).size(); at < manifest.size(); ++at) {
    const char original = std::exchange(manifest[at], '\xFF');
    const Result<std::vector<ScanTask>> tasks = Drain(*PlanTasks(request, execution));
    failures += tasks.ok() ? 0 : 1;
    EXPECT_TRUE(tasks.ok() ? tasks->size() == 2 : tasks.status().message().starts_with("m0")) << at;
    manifest[at] = original;
  }
  EXPECT_GT(failures, 32);
}

TEST_F(Planner, StopsWhenCancelled) {
  AddSample();
  const auto source = PlanTasks(Request(), execution);
  EXPECT_FALSE(Ok(source->Next()).empty());
  source->Cancel();
  EXPECT_TRUE(source->Next().status().IsCancelled());

  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(ChooseManifests(Request(), execution, stop.get_token()).status().IsCancelled());
}

}  // namespace
}  // namespace calve::plan

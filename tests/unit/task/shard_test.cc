#include "task/shard.h"

#include <fmt/format.h>

#include <map>

#include "format/literal_binary.h"
#include "format/metadata_columns.h"
#include "support/results.h"
#include "task/task_json.h"

namespace calve::task {
namespace {

using format::ContentFile;
using format::Literal;
using format::TypeId;
using test::Failure;
using test::Ok;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

ScanContextPtr Context(std::optional<int64_t> limit = std::nullopt) {
  auto context = std::make_shared<ScanContext>();
  context->schema =
      Ok(format::Schema::Make({{1, "n", format::Primitive(TypeId::kLong), false, {}, {}, {}},
                               {2, "s", format::Primitive(TypeId::kString), false, {}, {}, {}}}));
  context->specs[0] = std::make_shared<format::PartitionSpec>();
  context->readable_schema = Ok(format::WithMetadataColumns(*context->schema, context->specs));
  context->projection = {1, 2};
  context->limit = limit;
  return context;
}

ScanTask TaskOf(ContentFile file) {
  const int64_t size = file.file_size;
  return {Context(),   std::make_shared<const ContentFile>(std::move(file)), {}, 0, size,
          expr::True()};
}

// `group_size` is the distance between split offsets; zero gives none.
std::vector<ScanTask> Files(const std::vector<int64_t>& sizes, int64_t group_size = 0) {
  std::vector<ScanTask> tasks;
  for (const int64_t size : sizes) {
    ContentFile file;
    file.path = fmt::format("s3://b/{}", tasks.size());
    file.file_size = size;
    for (int64_t at = 4; group_size > 0 && at < size; at += group_size)
      file.split_offsets.push_back(at);
    tasks.push_back(TaskOf(std::move(file)));
  }
  return tasks;
}

std::vector<Shard> Assign(const std::vector<ScanTask>& tasks, int shards,
                          Assignment policy = Assignment::kGreedy, int partitions = 1) {
  return Ok(
      AssignTasks(Context(), tasks,
                  {.shards = shards, .partitions = partitions, .assignment = policy, .names = {}}));
}

// Such as "0 2|1;3|" for two shards of two groups.
std::string Describe(const std::vector<Shard>& shards) {
  std::string text;
  for (const Shard& shard : shards) {
    for (const auto& group : shard.groups) {
      for (const ScanTask& task : group)
        text += task.file->path.substr(7) + (&task == &group.back() ? "" : " ");
      text += &group == &shard.groups.back() ? "" : "|";
    }
    text += &shard == &shards.back() ? "" : ";";
  }
  return text;
}

double HeaviestOverMean(const std::vector<Shard>& shards) {
  double total = 0;
  double heaviest = 0;
  for (const Shard& shard : shards) {
    total += static_cast<double>(shard.statistics.bytes.value);
    heaviest = std::max(heaviest, static_cast<double>(shard.statistics.bytes.value));
  }
  return heaviest * static_cast<double>(shards.size()) / total;
}

void ExpectEveryByteOnce(const std::vector<Shard>& shards, const std::vector<ScanTask>& tasks) {
  std::map<std::string, std::multimap<int64_t, int64_t>> ranges;
  for (const Shard& shard : shards) {
    for (const auto& group : shard.groups) {
      for (const ScanTask& task : group) ranges[task.file->path].emplace(task.start, task.length);
    }
  }
  ASSERT_EQ(ranges.size(), tasks.size());
  for (const ScanTask& task : tasks) {
    int64_t end = 0;
    for (const auto& [start, length] : ranges[task.file->path])
      EXPECT_EQ(std::exchange(end, start + length), start);
    EXPECT_EQ(end, task.length);
  }
}

TEST(Split, CutsAtOffsetsOrElseEvenly) {
  ScanTask task = Files({100}, 30)[0];
  EXPECT_THAT(SplitRange(task, 1),
              ElementsAre(Range{0, 34}, Range{34, 30}, Range{64, 30}, Range{94, 6}));
  EXPECT_THAT(SplitRange(task, 64), ElementsAre(Range{0, 64}, Range{64, 36}));
  EXPECT_THAT(SplitRange(task, 100), ElementsAre(Range{0, 100}));
  task.start = 40;
  task.length = 30;
  EXPECT_THAT(SplitRange(task, 1), ElementsAre(Range{40, 24}, Range{64, 6}));

  for (const std::vector<int64_t>& offsets :
       {std::vector<int64_t>{}, {4, 4}, {50, 4}, {4, 100}, {-1, 4}}) {
    ContentFile file = *task.file;
    file.split_offsets = offsets;
    EXPECT_THAT(SplitRange(TaskOf(file), 40),
                ElementsAre(Range{0, 34}, Range{34, 33}, Range{67, 33}));
  }
  EXPECT_EQ(SplitRange(Files({INT64_MAX})[0], 1).size(), 65536);
}

TEST(Split, AnEmptyRangeAtTheEndOwnsNothing) {
  ScanTask task = Files({100})[0];
  EXPECT_TRUE(task.Owns(150));
  task.start = 100;
  task.length = 0;
  EXPECT_FALSE(task.Owns(150));
}

TEST(Assign, RoundRobinTakesTurnsAndGreedyWeighsDeletes) {
  EXPECT_EQ(Describe(Assign(Files({9, 1, 1, 1, 1}), 2, Assignment::kRoundRobin, 2)), "0 4|2;1|3");
  EXPECT_EQ(Describe(Assign(Files({5}), 3)), "0;;");
  std::vector<ScanTask> tasks = Files({10, 10, 10, 10});
  EXPECT_EQ(Describe(Assign(tasks, 2)), "0 2;1 3");
  tasks[1].deletes.push_back(Files({1'000'000})[0].file);
  EXPECT_EQ(Describe(Assign(tasks, 2)), "1;0 2 3");
  EXPECT_THAT(Failure(AssignTasks(Context(), tasks, {.shards = 0, .names = {}})),
              HasSubstr("at least 1"));
}

TEST(Assign, GreedyBalancesSizesAsSkewedAsAThousandToOne) {
  for (const int64_t unit : {int64_t{4} << 10, int64_t{1} << 20}) {
    for (const int shards : {2, 3, 8, 16}) {
      for (const int small_files : {0, 7, 300}) {
        std::vector<int64_t> sizes = {1000 * unit};
        for (int i = 0; i < small_files; ++i)
          sizes.push_back(unit * static_cast<int64_t>(i % 9 == 8 ? 1 + i * 7919 % 1000 : 1));
        const std::vector<ScanTask> tasks = Files(sizes, unit);
        const std::vector<Shard> result = Assign(tasks, shards, Assignment::kGreedy, 3);
        EXPECT_LE(HeaviestOverMean(result), 1.05) << unit << " " << shards << " " << small_files;
        ExpectEveryByteOnce(result, tasks);
        EXPECT_EQ(ShardToJson(result[1]),
                  ShardToJson(Assign(tasks, shards, Assignment::kGreedy, 3)[1]));
      }
    }
  }
}

TEST(Assign, GreedySplitsOnlyWhereThatHelpsAndIsAllowed) {
  constexpr int64_t kLarge = 1 << 30;
  EXPECT_EQ(Describe(Assign(Files({kLarge, kLarge}), 2)), "0;1");
  EXPECT_EQ(Describe(Assign(Files({kLarge}), 2)), "0;0");
  EXPECT_EQ(Describe(Ok(AssignTasks(Context(), Files({kLarge}),
                                    {.shards = 2, .split = false, .names = {}}))),
            "0;");
}

TEST(Assign, RendezvousKeepsFilesInPlaceAndBoundsTheLoad) {
  const auto homes = [](size_t files, std::vector<std::string> names) {
    const std::vector<ScanTask> tasks = Files(std::vector<int64_t>(files, 1 << 20));
    const std::vector<Shard> shards = Ok(AssignTasks(Context(), tasks,
                                                     {.shards = static_cast<int>(names.size()),
                                                      .assignment = Assignment::kRendezvous,
                                                      .names = names}));
    ExpectEveryByteOnce(shards, tasks);
    EXPECT_LE(HeaviestOverMean(shards), 1.25);
    std::map<std::string, std::string> home;
    for (const Shard& shard : shards) {
      for (const ScanTask& task : shard.groups[0]) home[task.file->path] = names[shard.index];
    }
    return home;
  };
  homes(12, {"a", "b", "c", "d", "e", "f"});
  const auto before = homes(1000, {"a", "b", "c", "d"});
  const auto more_files = homes(1100, {"a", "b", "c", "d"});
  const auto fewer_workers = homes(1000, {"d", "a", "c"});
  for (const auto& [path, name] : before) {
    EXPECT_EQ(more_files.at(path), name);
    EXPECT_TRUE(fewer_workers.at(path) == name || name == "b");
  }
}

TEST(Assign, LazyShardsShareDataManifestsAndAllGetTheDeletes) {
  ManifestShare whole{std::vector<format::ManifestFile>(2), expr::True(), {}};
  for (format::ManifestFile& manifest : whole.manifests)
    manifest.added_rows = manifest.existing_rows = 5;
  const auto assign = [&] {
    return Ok(AssignManifests(Context(), whole, {.shards = 3, .names = {}}));
  };
  EXPECT_EQ(assign()[1].statistics.rows, (Estimate<int64_t>{10, Precision::kExact}));
  whole.manifests.emplace_back().holds_deletes = true;
  std::vector<size_t> sizes;
  for (const Shard& shard : assign()) sizes.push_back(shard.lazy.value_or(whole).manifests.size());
  EXPECT_THAT(sizes, ElementsAre(2, 2, 0));
  EXPECT_EQ(assign()[1].statistics.rows, (Estimate<int64_t>{10, Precision::kInexact}));
  whole.manifests[0].added_rows.reset();
  EXPECT_EQ(assign()[1].statistics.rows.precision, Precision::kAbsent);
}

ScanTask Measured(int64_t lower, int64_t upper) {
  const auto bytes = [](int64_t value) {
    return format::LiteralToBinary(*format::Primitive(TypeId::kLong), Literal::Integer(value));
  };
  ContentFile file;
  file.file_size = 1000;
  file.record_count = 10;
  file.metrics = {{1, {}, 10, 2, {}, bytes(lower), bytes(upper)}, {2, {}, 10, {}, {}, "a", "b"}};
  return TaskOf(std::move(file));
}

TEST(Statistics, AreExactOnlyForPlainFiles) {
  constexpr Precision kExact = Precision::kExact;
  constexpr Precision kInexact = Precision::kInexact;
  const Statistics plain = Measure(*Context(), {{Measured(-3, 5)}, {Measured(0, 9)}});
  EXPECT_EQ(
      plain,
      (Statistics{{20, kExact},
                  {2000, kExact},
                  {{1, {4, kExact}, {Literal::Integer(-3), kExact}, {Literal::Integer(9), kExact}},
                   {2, {}, {Literal::Bytes("a"), kInexact}, {Literal::Bytes("b"), kInexact}}}}));

  std::vector<ScanTask> changed(3, Measured(0, 9));
  changed[0].deletes.push_back(changed[0].file);
  changed[1].residual =
      expr::Predicate(expr::Op::kIsNull, {1, format::Primitive(TypeId::kLong), {}});
  changed[2].length = 500;
  for (const ScanTask& task : changed) {
    const Statistics statistics = Measure(*Context(), {{task}});
    EXPECT_EQ(statistics.rows, (Estimate<int64_t>{task.length / 100, kInexact}));
    EXPECT_EQ(statistics.columns.at(0).max.precision, kInexact);
    EXPECT_EQ(statistics.columns.at(0).null_count.precision, kInexact);
  }
  EXPECT_EQ(Measure(*Context(4), {{Measured(0, 9)}}).rows, (Estimate<int64_t>{4, kInexact}));
  EXPECT_EQ(Measure(*Context(), {{Measured(9, 0)}}).columns.at(0).min.precision,
            Precision::kAbsent);

  ContentFile bare;
  bare.record_count = 1;
  EXPECT_THAT(Measure(*Context(), {{Measured(0, 9), TaskOf(bare)}}).columns, ElementsAre());
}

TEST(Statistics, AShardHasThoseOfItsOwnFiles) {
  const std::vector<Shard> shards = Assign({Measured(1, 2), Measured(3, 4)}, 3);
  EXPECT_EQ(shards[0].statistics.columns.at(0).max.value, Literal::Integer(2));
  EXPECT_EQ(shards[1].statistics.columns.at(0).min.value, Literal::Integer(3));
  EXPECT_EQ(shards[2].statistics.rows, (Estimate<int64_t>{0, Precision::kExact}));
}

}  // namespace
}  // namespace calve::task

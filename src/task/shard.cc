#include "task/shard.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "task/delete_checklist.h"
#include "task/distribute.h"

namespace calve::task {
namespace {

constexpr int64_t kMaxGroups = 1 << 20;
// Greedy cuts ever finer pieces until the shards are balanced.
constexpr int64_t kMostPiecesPerShard = 64;
// More pieces mean more opens, so they must buy at least this much.
constexpr double kLeastGain = 0.005;

struct Piece {
  const ScanTask* task;
  Range range;
};

// Pieces in plan order, with the cost and the shard of each.
struct Layout {
  std::vector<Piece> pieces;
  std::vector<Item> items;
  std::vector<size_t> shard_of;
};

Status Check(const ShardOptions& options) {
  if (options.shards < 1 || options.partitions < 1 ||
      int64_t{options.shards} * options.partitions > kMaxGroups) {
    return Status::Invalid("shards and partitions must be at least 1, and their product at most ",
                           kMaxGroups);
  }
  if (options.open_cost < 0) return Status::Invalid("the cost of an open cannot be negative");
  if (!options.names.empty() && std::ssize(options.names) != options.shards) {
    return Status::Invalid("there are ", options.names.size(), " names for ", options.shards,
                           " shards");
  }
  return Status::OK();
}

// What each task brings to its pieces, besides their bytes.
class Burdens {
 public:
  Burdens(const std::vector<ScanTask>& tasks, const ShardOptions& options) {
    for (const ScanTask& task : tasks) {
      auto& [cost, family] = tasks_.emplace_back(static_cast<double>(options.open_cost), nullptr);
      DeleteList shared;
      for (const DeleteList::Run& run : task.deletes.runs()) {
        if (run.pool) {
          shared.Append(run);
          continue;
        }
        for (const format::ContentFilePtr& file : task.deletes.FilesOf(run)) {
          const bool has_keys = file->content == format::Content::kEqualityDeletes;
          if (has_keys) shared.push_back(file);
          if (!has_keys) cost += BytesOf(*file);
        }
      }
      if (!shared.empty()) family = Join(task, shared);
    }
  }

  // What every range of the task's file pays, however short. A family shares its deletes.
  double FixedCost(size_t task) const {
    const auto& [cost, family] = tasks_[task];
    return cost + (family != nullptr ? family->second.bytes / family->second.tasks : 0);
  }
  std::string_view FamilyName(size_t task) const {
    return tasks_[task].second != nullptr ? tasks_[task].second->first : std::string_view();
  }

 private:
  // The tasks of one partition that have equality deletes, or runs of any.
  struct Sharers {
    double tasks = 0;
    double bytes = 0;
    DeleteChecklist shared;
    std::unordered_set<std::string_view> paths;
  };
  using Named = std::pair<const std::string, Sharers>;

  static double BytesOf(const format::ContentFile& file) {
    return static_cast<double>(file.content_size.value_or(file.file_size));
  }

  const Named* Join(const ScanTask& task, const DeleteList& deletes) {
    const bool is_partitioned = std::ranges::any_of(deletes.runs(), [&](const auto& run) {
      return !deletes.FilesOf(run).back()->partition.empty();
    });
    Named& named = *families_.try_emplace(is_partitioned ? DeleteScope(*task.file) : "all").first;
    Sharers& family = named.second;
    ++family.tasks;
    family.shared.VisitOpen(deletes, [&](const format::ContentFilePtr& file) {
      if (family.paths.insert(file->path).second) family.bytes += BytesOf(*file);
      return true;
    });
    return &named;
  }

  std::map<std::string, Sharers> families_;
  std::vector<std::pair<double, const Named*>> tasks_;
};

Layout Lay(const std::vector<ScanTask>& tasks, const Burdens& burdens, int64_t piece_size,
           const ShardOptions& options) {
  Layout layout;
  for (const ScanTask& task : tasks) {
    const auto index = static_cast<size_t>(&task - tasks.data());
    // A blind slice may hold no rows, so none is smaller than what it costs to open.
    const int64_t least =
        HasUsableOffsets(*task.file) ? 1 : std::max<int64_t>(options.open_cost, 1);
    for (const Range range : SplitRange(task, std::max(piece_size, least))) {
      layout.pieces.push_back({&task, range});
      layout.items.push_back({task.file->path, range.start,
                              static_cast<double>(range.length) + burdens.FixedCost(index),
                              burdens.FamilyName(index)});
    }
  }
  layout.shard_of = Distribute(layout.items, options.shards, options.assignment, options.names);
  return layout;
}

// The cost of an open is a guess, so bytes alone must balance too.
double Imbalance(const Layout& layout, size_t shards) {
  std::vector<double> costs(shards);
  std::vector<double> bytes(shards);
  for (size_t i = 0; i < layout.pieces.size(); ++i) {
    costs[layout.shard_of[i]] += layout.items[i].cost;
    bytes[layout.shard_of[i]] += static_cast<double>(layout.pieces[i].range.length);
  }
  return std::max(HeaviestOverMean(costs), HeaviestOverMean(bytes));
}

Layout ChooseLayout(const std::vector<ScanTask>& tasks, const Burdens& burdens,
                    const ShardOptions& options) {
  Layout best = Lay(tasks, burdens, INT64_MAX, options);
  if (options.assignment != Assignment::kGreedy || !options.split) return best;
  int64_t total = 0;
  for (const ScanTask& task : tasks) total = SaturatingAdd(total, task.length);
  double imbalance = Imbalance(best, options.shards);
  for (int64_t pieces = 1; pieces <= kMostPiecesPerShard && imbalance > kBalanced; pieces *= 2) {
    Layout finer = Lay(tasks, burdens, total / (pieces * options.shards) + 1, options);
    const double finer_imbalance = Imbalance(finer, options.shards);
    if (finer_imbalance > imbalance - kLeastGain) continue;
    best = std::move(finer);
    imbalance = finer_imbalance;
  }
  return best;
}

// Neighbouring ranges of one file become one task again.
void Append(std::vector<ScanTask>& group, const Piece& piece) {
  if (!group.empty() && piece.range.start != piece.task->start &&
      group.back().file == piece.task->file &&
      group.back().start + group.back().length == piece.range.start) {
    group.back().length += piece.range.length;
    return;
  }
  ScanTask& task = group.emplace_back(*piece.task);
  task.start = piece.range.start;
  task.length = piece.range.length;
}

std::vector<Shard> EmptyShards(const ScanContextPtr& context, int32_t count) {
  std::vector<Shard> shards(count);
  for (int32_t i = 0; i < count; ++i) shards[i] = {context, i, count};
  return shards;
}

// Only rows can be told from a manifest list.
Statistics MeasureManifests(const ScanContext& context, const ManifestShare& share) {
  int64_t rows = 0;
  bool exact = share.filter->op == expr::Op::kTrue && !share.appends && context.trust_record_counts;
  for (const format::ManifestFile& manifest : share.manifests) {
    if (manifest.holds_deletes) {
      exact = false;
      continue;
    }
    const int64_t added = manifest.added_rows.value_or(-1);
    const int64_t existing = manifest.existing_rows.value_or(-1);
    if (added < 0 || existing < 0) return {};
    rows = SaturatingAdd(rows, SaturatingAdd(added, existing));
  }
  const int64_t limited = std::min(rows, context.limit.value_or(rows));
  return {{limited, exact && limited == rows ? Precision::kExact : Precision::kInexact}, {}, {}};
}

}  // namespace

Result<std::vector<Shard>> AssignTasks(const ScanContextPtr& context,
                                       const std::vector<ScanTask>& tasks,
                                       const ShardOptions& options) {
  ARROW_RETURN_NOT_OK(Check(options));
  const Burdens burdens(tasks, options);
  const Layout layout = ChooseLayout(tasks, burdens, options);
  std::vector<std::vector<size_t>> members(options.shards);
  for (size_t i = 0; i < layout.pieces.size(); ++i) members[layout.shard_of[i]].push_back(i);

  // Groups share a machine and its caches, so a hash has nothing to keep in place among them.
  const Assignment within =
      options.assignment == Assignment::kRoundRobin ? Assignment::kRoundRobin : Assignment::kGreedy;
  std::vector<Shard> shards = EmptyShards(context, options.shards);
  for (Shard& shard : shards) {
    const std::vector<size_t>& own = members[shard.index];
    std::vector<Item> items;
    items.reserve(own.size());
    for (const size_t i : own) items.push_back(layout.items[i]);
    const std::vector<size_t> group_of = Distribute(items, options.partitions, within);
    shard.groups.resize(options.partitions);
    for (size_t i = 0; i < own.size(); ++i)
      Append(shard.groups[group_of[i]], layout.pieces[own[i]]);
    shard.statistics = Measure(*context, shard.groups);
  }
  return shards;
}

Result<std::vector<Shard>> AssignManifests(const ScanContextPtr& context,
                                           const ManifestShare& whole,
                                           const ShardOptions& options) {
  ARROW_RETURN_NOT_OK(Check(options));
  if (options.partitions != 1) {
    return Status::Invalid("a lazy shard has no file groups, so it cannot have ",
                           options.partitions, " partitions");
  }
  std::vector<const format::ManifestFile*> data;
  std::vector<format::ManifestFile> deletes;
  std::vector<Item> items;
  for (const format::ManifestFile& manifest : whole.manifests) {
    if (manifest.holds_deletes) {
      deletes.push_back(manifest);
      continue;
    }
    // The list records no bytes of data, so a row stands in for a byte.
    const auto sum = [](std::optional<int64_t> added, std::optional<int64_t> existing) {
      return static_cast<double>(added.value_or(1)) + static_cast<double>(existing.value_or(0));
    };
    data.push_back(&manifest);
    items.push_back({manifest.path, 0,
                     sum(manifest.added_rows, manifest.existing_rows) +
                         sum(manifest.added_files, manifest.existing_files) *
                             static_cast<double>(options.open_cost)});
  }
  // Manifests do not tell how many rows they lead to, so only one run can keep to a limit.
  const std::vector<size_t> shard_of =
      context->limit ? std::vector<size_t>(items.size())
                     : Distribute(items, options.shards, options.assignment, options.names);
  std::vector<ManifestShare> shares(options.shards, {{}, whole.filter, whole.appends});
  for (size_t i = 0; i < data.size(); ++i) shares[shard_of[i]].manifests.push_back(*data[i]);

  std::vector<Shard> shards = EmptyShards(context, options.shards);
  for (Shard& shard : shards) {
    ManifestShare& share = shard.lazy.emplace(std::move(shares[shard.index]));
    if (!share.manifests.empty())
      share.manifests.insert(share.manifests.end(), deletes.begin(), deletes.end());
    shard.statistics = MeasureManifests(*context, share);
  }
  return shards;
}

}  // namespace calve::task

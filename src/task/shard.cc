#include "task/shard.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <span>

#include "format/transform.h"

namespace calve::task {
namespace {

constexpr int64_t kMaxGroups = 1 << 20;
// Greedy cuts ever finer pieces until the heaviest shard is this close to the mean.
constexpr double kBalanced = 1.03;
constexpr int64_t kMostPiecesPerShard = 64;
// More pieces mean more opens, so they must buy at least this much.
constexpr double kLeastGain = 0.005;
constexpr double kRendezvousLoadBound = 1.25;

// Something to give out. The URI is borrowed.
struct Item {
  std::string_view uri;
  // Tells the ranges of one file apart.
  int64_t start = 0;
  double cost = 0;
};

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

std::vector<size_t> CostliestFirst(std::span<const Item> items) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return items[i].cost; });
  return order;
}

std::vector<size_t> Greedy(std::span<const Item> items, size_t bins) {
  using Load = std::pair<double, size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (size_t bin = 0; bin < bins; ++bin) lightest.emplace(0, bin);
  std::vector<size_t> chosen(items.size());
  for (const size_t i : CostliestFirst(items)) {
    const auto [load, bin] = lightest.top();
    lightest.pop();
    lightest.emplace(load + items[i].cost, bin);
    chosen[i] = bin;
  }
  return chosen;
}

// The spec's own hash, since it is the same on every machine and in every release.
int64_t Hash(const format::Literal& value) {
  return static_cast<uint32_t>(
      format::BucketHash(*format::Primitive(format::TypeId::kLong), value));
}

int64_t HashPair(int64_t left, int64_t right) {
  return Hash(format::Literal::Integer(
      static_cast<int64_t>((static_cast<uint64_t>(left) << 32U) ^ static_cast<uint64_t>(right))));
}

std::vector<size_t> Rendezvous(std::span<const Item> items, size_t bins,
                               std::span<const std::string> names) {
  std::vector<int64_t> seeds(bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    seeds[bin] = Hash(format::Literal::Bytes(names.empty() ? std::to_string(bin) : names[bin]));
  }
  double total = 0;
  for (const Item& item : items) total += item.cost;
  const double bound = kRendezvousLoadBound * total / static_cast<double>(bins);

  std::vector<double> loads(bins);
  std::vector<size_t> chosen(items.size());
  for (const size_t i : CostliestFirst(items)) {
    const Item& item = items[i];
    const int64_t key = HashPair(Hash(format::Literal::Bytes(std::string(item.uri))), item.start);
    // Where no bin has room, the least overfull wins.
    std::pair<double, int64_t> best;
    for (size_t bin = 0; bin < bins; ++bin) {
      const std::pair rank(std::max(loads[bin] + item.cost, bound), HashPair(key, seeds[bin]));
      if (bin > 0 && rank >= best) continue;
      best = rank;
      chosen[i] = bin;
    }
    loads[chosen[i]] += item.cost;
  }
  return chosen;
}

// The bin of each item. `bins` is positive, and `names` has one for each bin or none.
std::vector<size_t> Distribute(std::span<const Item> items, size_t bins, Assignment policy,
                               std::span<const std::string> names = {}) {
  if (policy == Assignment::kGreedy) return Greedy(items, bins);
  if (policy == Assignment::kRendezvous) return Rendezvous(items, bins, names);
  std::vector<size_t> chosen(items.size());
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = i % bins;
  return chosen;
}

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

// For each task, what every range of its file pays, however short.
std::vector<double> FixedCosts(const std::vector<ScanTask>& tasks, const ShardOptions& options) {
  std::vector<double> costs;
  costs.reserve(tasks.size());
  for (const ScanTask& task : tasks) {
    auto cost = static_cast<double>(options.open_cost);
    for (const auto& file : task.deletes)
      cost += static_cast<double>(file->content_size.value_or(file->file_size));
    costs.push_back(cost);
  }
  return costs;
}

Layout Lay(const std::vector<ScanTask>& tasks, const std::vector<double>& fixed_costs,
           int64_t piece_size, const ShardOptions& options) {
  Layout layout;
  for (const ScanTask& task : tasks) {
    const double fixed_cost = fixed_costs[&task - tasks.data()];
    // A blind slice may hold no rows, so none is smaller than what it costs to open.
    const int64_t least =
        HasUsableOffsets(*task.file) ? 1 : std::max<int64_t>(options.open_cost, 1);
    for (const Range range : SplitRange(task, std::max(piece_size, least))) {
      layout.pieces.push_back({&task, range});
      layout.items.push_back(
          {task.file->path, range.start, static_cast<double>(range.length) + fixed_cost});
    }
  }
  layout.shard_of = Distribute(layout.items, options.shards, options.assignment, options.names);
  return layout;
}

double HeaviestOverMean(const std::vector<double>& loads) {
  const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
  return total > 0 ? std::ranges::max(loads) * static_cast<double>(loads.size()) / total : 1;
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

Layout ChooseLayout(const std::vector<ScanTask>& tasks, const ShardOptions& options) {
  const std::vector<double> fixed_costs = FixedCosts(tasks, options);
  Layout best = Lay(tasks, fixed_costs, INT64_MAX, options);
  if (options.assignment != Assignment::kGreedy || !options.split) return best;
  int64_t total = 0;
  for (const ScanTask& task : tasks) total = SaturatingAdd(total, task.length);
  double imbalance = Imbalance(best, options.shards);
  for (int64_t pieces = 1; pieces <= kMostPiecesPerShard && imbalance > kBalanced; pieces *= 2) {
    Layout finer = Lay(tasks, fixed_costs, total / (pieces * options.shards) + 1, options);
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
  const Layout layout = ChooseLayout(tasks, options);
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

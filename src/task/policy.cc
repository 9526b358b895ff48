#include "task/policy.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "format/transform.h"

namespace calve::task {
namespace {

constexpr double kRendezvousLoadBound = 1.25;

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

}  // namespace

std::vector<size_t> Distribute(std::span<const Item> items, size_t bins, Assignment policy,
                               std::span<const std::string> names) {
  if (policy == Assignment::kGreedy) return Greedy(items, bins);
  if (policy == Assignment::kRendezvous) return Rendezvous(items, bins, names);
  std::vector<size_t> chosen(items.size());
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = i % bins;
  return chosen;
}

}  // namespace calve::task

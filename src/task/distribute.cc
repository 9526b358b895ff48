#include "task/distribute.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "format/transform.h"

namespace calve::task {
namespace {

constexpr double kRendezvousLoadBound = 1.25;
// Loading shared deletes once is worth about so much imbalance.
constexpr double kMostImbalanceTogether = 1.1;

std::vector<size_t> CostliestFirst(std::span<const Item> items) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return items[i].cost; });
  return order;
}

// Items that stay together if they can, costliest first.
struct Family {
  std::vector<size_t> members;
  double cost = 0;
};

// Those of several items come first, so that the others can fill the gaps that they leave.
std::vector<Family> FamiliesOf(std::span<const Item> items, bool keeps_together) {
  std::vector<Family> families;
  std::unordered_map<std::string_view, size_t> places;
  for (const size_t i : CostliestFirst(items)) {
    size_t place = families.size();
    if (keeps_together && !items[i].family.empty())
      place = places.emplace(items[i].family, place).first->second;
    if (place == families.size()) families.emplace_back();
    families[place].members.push_back(i);
    families[place].cost += items[i].cost;
  }
  std::ranges::stable_sort(families, std::greater(), [](const Family& family) {
    return std::pair(family.members.size() > 1, family.cost);
  });
  return families;
}

// Each family goes to the lightest bin. One that would overfill it goes on in the next.
std::pair<std::vector<size_t>, double> FillLightest(std::span<const Item> items, size_t bins,
                                                    bool keeps_together) {
  using Load = std::pair<double, size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (size_t bin = 0; bin < bins; ++bin) lightest.emplace(0, bin);
  double mean = 0;
  for (const Item& item : items) mean += item.cost / static_cast<double>(bins);

  std::vector<size_t> chosen(items.size());
  std::vector<double> loads(bins);
  for (auto& [members, cost_left] : FamiliesOf(items, keeps_together)) {
    for (auto member = members.begin(); member != members.end();) {
      const size_t bin = lightest.top().second;
      lightest.pop();
      double& load = loads[bin];
      do {
        chosen[*member] = bin;
        load += items[*member].cost;
        cost_left -= items[*member].cost;
      } while (++member != members.end() &&
               (load + cost_left <= mean * kBalanced || load + items[*member].cost / 2 <= mean));
      lightest.emplace(load, bin);
    }
  }
  return {std::move(chosen), HeaviestOverMean(loads)};
}

std::vector<size_t> Greedy(std::span<const Item> items, size_t bins) {
  auto [together, imbalance] = FillLightest(items, bins, true);
  if (imbalance <= kMostImbalanceTogether) return together;
  auto [apart, other_imbalance] = FillLightest(items, bins, false);
  return other_imbalance < imbalance ? apart : together;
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
  // Where no bin has room, the least overfull wins.
  const auto choose = [&](std::string_view name, int64_t start, double cost) {
    const int64_t key = HashPair(Hash(format::Literal::Bytes(std::string(name))), start);
    return std::ranges::min(std::views::iota(size_t{0}, bins), {}, [&](size_t bin) {
      return std::pair(std::max(loads[bin] + cost, bound), HashPair(key, seeds[bin]));
    });
  };
  std::vector<size_t> chosen(items.size());
  for (const auto& [members, cost] : FamiliesOf(items, true)) {
    const std::string_view family = items[members.front()].family;
    const size_t home = family.empty() ? 0 : choose(family, 0, cost);
    const bool goes_whole = !family.empty() && loads[home] + cost <= bound;
    for (const size_t i : members) {
      chosen[i] = goes_whole ? home : choose(items[i].uri, items[i].start, items[i].cost);
      loads[chosen[i]] += items[i].cost;
    }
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

double HeaviestOverMean(std::span<const double> loads) {
  const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
  return total > 0 ? std::ranges::max(loads) * static_cast<double>(loads.size()) / total : 1;
}

}  // namespace calve::task

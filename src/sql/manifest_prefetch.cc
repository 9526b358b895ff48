#include "sql/manifest_prefetch.h"

#include <chrono>
#include <future>
#include <set>
#include <vector>

#include "calve/plan.h"
#include "sql/bound_scan.h"

namespace calve::sql {
namespace {

// A join's keys may yet rule manifests out, so only those that cost little are worth the risk.
constexpr int64_t kMostManifestsAhead = 16;
constexpr int64_t kMostFilesAhead = 2000;
constexpr std::chrono::seconds kPatienceForManifests{1};

void CollectSources(duckdb::LogicalOperator& node, std::set<const Source*>& sources) {
  if (const BoundScan* scan = ScanOf(node)) sources.insert(scan->source.get());
  for (const auto& child : node.children) CollectSources(*child, sources);
}

bool IsWorthPrefetching(const Source& source) {
  // A lent table's runtime may have no cache.
  if (source.loan) return false;
  if (source.likely_size.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  const ScanSize& size = source.likely_size.get();
  return size.manifests <= kMostManifestsAhead && size.files && *size.files <= kMostFilesAhead;
}

}  // namespace

void PrefetchManifests(duckdb::LogicalOperator& plan) {
  std::set<const Source*> sources;
  CollectSources(plan, sources);
  std::erase_if(sources, [](const Source* source) { return !IsWorthPrefetching(*source); });
  if (sources.size() < 2) return;

  std::vector<std::pair<TaskStream, std::future<void>>> reads;
  for (const Source* source : sources) {
    const auto scan = source->table.NewScan(source->options);
    const auto tasks = scan.ok() ? StreamTasks(*scan) : scan.status();
    if (!tasks.ok()) continue;
    reads.emplace_back(*tasks, std::async(std::launch::async, [stream = *tasks]() mutable {
      while (!stream.Next().ValueOr(std::vector<Task>()).empty()) {
      }
    }));
  }
  const auto deadline = std::chrono::steady_clock::now() + kPatienceForManifests;
  for (auto& [stream, read] : reads) {
    if (read.wait_until(deadline) != std::future_status::ready) stream.Cancel();
  }
}

}  // namespace calve::sql

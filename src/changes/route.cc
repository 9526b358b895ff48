#include "changes/route.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <tuple>
#include <unordered_set>

#include "base/text.h"
#include "expr/parse.h"
#include "plan/snapshot_totals.h"

namespace calve::changes {
namespace {

using format::Snapshot;
using format::TableMetadata;

auto AgeOf(const Snapshot& snapshot) {
  return std::tuple(snapshot.sequence_number, snapshot.timestamp_ms);
}

// Otherwise the log's earlier entries have expired, and nothing tells what the table had then.
bool WasEmptyAt(const TableMetadata& table, std::chrono::microseconds time) {
  if (table.snapshot_log.empty()) return table.snapshots.empty();
  const format::SnapshotLogEntry& first = table.snapshot_log.front();
  const Snapshot* const snapshot = table.FindSnapshot(first.snapshot_id);
  return snapshot != nullptr && snapshot->sequence_number == 1 &&
         std::chrono::floor<std::chrono::milliseconds>(time).count() < first.timestamp_ms;
}

Result<End> EndAtTime(const TableMetadata& table, const std::string& text,
                      const std::string& timezone) {
  const Result<int64_t> micros = expr::ParseInstant(text, {.timezone = timezone});
  if (!micros.ok()) {
    return Status::Invalid("the table has no branch or tag '", text,
                           "', nor is that a time: ", micros.status().message());
  }
  const std::chrono::microseconds time(*micros);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  End end{.choice = {.schema = table.current_schema},
          .is_final = time < std::chrono::floor<std::chrono::microseconds>(now)};
  if (WasEmptyAt(table, time)) return end;
  ARROW_ASSIGN_OR_RAISE(end.choice,
                        plan::ChooseSnapshot(table, {.as_of = text, .timezone = timezone}));
  return end;
}

// A writer's word for it, unless its own counts say that rows came or went.
bool IsCompactionOf(const Snapshot& commit, const Snapshot& parent) {
  if (commit.operation != "replace" || commit.parent_id != parent.id) return false;
  const int64_t added = plan::SummaryTotal(commit, "added-records").value_or(0);
  const int64_t removed = plan::SummaryTotal(commit, "deleted-records").value_or(0);
  return added == removed ||
         (added < removed && plan::SummaryTotal(parent, "total-delete-files") != 0);
}

// Little of a snapshot, since there may be very many.
struct Ancestor {
  int64_t id;
  std::tuple<int64_t, int64_t> age;
  bool is_compaction = false;
};

// Newest first, as far as `oldest` or as the table still tells.
std::vector<Ancestor> Ancestry(const TableMetadata& table, SnapshotId newest, SnapshotId oldest) {
  std::vector<Ancestor> line;
  auto snapshot = newest ? table.snapshots.Peek(*newest) : nullptr;
  while (snapshot && line.size() < table.snapshots.size()) {
    line.push_back({snapshot->id, AgeOf(*snapshot)});
    if (snapshot->id == oldest || !snapshot->parent_id) break;
    auto parent = table.snapshots.Peek(*snapshot->parent_id);
    line.back().is_compaction = parent && IsCompactionOf(*snapshot, *parent);
    snapshot = std::move(parent);
  }
  return line;
}

// Cuts a line that lacks `from` down to where the two forked. If that has expired, to the last
// commit that is older than `from`.
void CutAtFork(const TableMetadata& table, int64_t from, std::vector<Ancestor>& line) {
  const std::vector<Ancestor> left = Ancestry(table, from, std::nullopt);
  std::unordered_set<int64_t> ids;
  for (const Ancestor& one : left) ids.insert(one.id);
  auto fork = std::ranges::find_if(line, [&](const Ancestor& one) { return ids.contains(one.id); });
  if (fork == line.end()) {
    fork = std::ranges::find_if(line, [&](const Ancestor& one) { return one.age < left[0].age; });
  }
  if (fork != line.end()) line.erase(fork + 1, line.end());
}

// When the main branch last came to this snapshot.
std::optional<int64_t> LastArrival(const TableMetadata& table, int64_t id) {
  for (const format::SnapshotLogEntry& entry : std::views::reverse(table.snapshot_log)) {
    if (entry.snapshot_id == id) return entry.timestamp_ms;
  }
  return std::nullopt;
}

}  // namespace

Result<End> FindEnd(const TableMetadata& table, const SnapshotName& name,
                    const std::string& timezone) {
  ScanOptions options;
  End end;
  if (const auto* text = std::get_if<std::string>(&name)) {
    const auto ref = table.refs.find(*text);
    const bool is_ref = ref != table.refs.end();
    const std::optional<int64_t> id = ParseNumber<int64_t>(*text);
    if (id && (table.FindSnapshot(*id) != nullptr || !is_ref)) {
      options.snapshot_id = id;
    } else if (!is_ref && ParseNumber<int>(text->substr(0, 4))) {
      return EndAtTime(table, *text, timezone);
    } else {
      options.ref = *text;
      if (!is_ref || !ref->second.is_tag) end.branch = *text;
    }
  } else {
    options.snapshot_id = std::get<int64_t>(name);
  }
  end.is_final = options.snapshot_id.has_value();
  ARROW_ASSIGN_OR_RAISE(end.choice, plan::ChooseSnapshot(table, options));
  return end;
}

format::SchemaPtr LaterSchema(const TableMetadata& table, const End& from, const End& to) {
  // A branch is read by the current schema, which is the latest of all.
  if (!from.branch.empty() || !to.branch.empty()) return table.current_schema;
  if (!from.id() || !to.id()) return (from.id() ? from : to).choice.schema;
  return (AgeOf(*from.choice.snapshot) > AgeOf(*to.choice.snapshot) ? from : to).choice.schema;
}

std::vector<Hop> FindRoute(const TableMetadata& table, SnapshotId from, SnapshotId to,
                           RouteOptions options) {
  if (from == to) return {};
  if (!to) return {{from, to, table.last_updated_ms}};
  if (!options.by_commit && (!from || !options.skips_compactions)) return {{from, to}};
  std::vector<Ancestor> line = Ancestry(table, to, from);
  std::vector<Hop> hops;
  if (line.back().id != from) {
    if (!options.by_commit) return {{from, to}};
    if (from) CutAtFork(table, *from, line);
    const auto& [id, age, is_compaction] = line.back();
    const bool goes_back = from && age < AgeOf(*table.snapshots.Peek(*from));
    const auto arrival = goes_back ? LastArrival(table, id) : std::nullopt;
    hops.push_back({from, id, arrival.value_or(std::get<1>(age))});
  }
  for (size_t i = line.size() - 1; i-- > 0;) {
    if (options.skips_compactions && line[i].is_compaction) continue;
    hops.push_back({line[i + 1].id, line[i].id, std::get<1>(line[i].age)});
  }
  if (options.by_commit || hops.empty()) return hops;
  return {{hops.front().from, hops.back().to}};
}

}  // namespace calve::changes

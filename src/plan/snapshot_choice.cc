#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "expr/parse.h"
#include "format/literal_text.h"
#include "format/time_units.h"
#include "plan/planner.h"

namespace calve::plan {
namespace {

using format::Snapshot;
using format::TableMetadata;

constexpr int64_t kMicrosPerMilli = 1000;

Result<const Snapshot*> ById(const TableMetadata& table, int64_t id) {
  if (const Snapshot* snapshot = table.FindSnapshot(id)) return snapshot;
  return Status::Invalid("the table has no snapshot ", id,
                         "; it may have expired (inspect the table's snapshots to list them)");
}

Result<const format::SnapshotRef*> FindRef(const TableMetadata& table, const std::string& name) {
  if (const auto found = table.refs.find(name); found != table.refs.end()) return &found->second;
  return Status::Invalid(
      "the table has no branch or tag '", name, "'; it has ",
      table.refs.empty() ? "none" : fmt::to_string(fmt::join(std::views::keys(table.refs), ", ")));
}

// The log tells what was current when; a snapshot's own time does not survive a rollback.
Result<const Snapshot*> AsOf(const TableMetadata& table, const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const int64_t micros,
                        expr::ParseInstant(*options.as_of, {.timezone = options.timezone}));
  const int64_t millis = format::FloorDiv(micros, kMicrosPerMilli);
  for (const format::SnapshotLogEntry& entry : std::views::reverse(table.snapshot_log)) {
    if (entry.timestamp_ms <= millis) return ById(table, entry.snapshot_id);
  }
  const std::string problem = "the table has no snapshot at or before " + *options.as_of;
  if (table.snapshot_log.empty()) return Status::Invalid(problem, ": it keeps no snapshot log");
  int64_t first = 0;
  if (__builtin_mul_overflow(table.snapshot_log.front().timestamp_ms, kMicrosPerMilli, &first)) {
    return Status::Invalid(problem);
  }
  return Status::Invalid(problem, ": its history starts at ",
                         format::LiteralToText(*format::Primitive(format::TypeId::kTimestampTz),
                                               format::Literal::Integer(first)));
}

Result<format::SchemaPtr> SchemaOf(const TableMetadata& table, const Snapshot& snapshot) {
  // Old metadata has one schema, whatever id a snapshot gives.
  if (!snapshot.schema_id || table.schemas.size() <= 1) return table.current_schema;
  if (format::SchemaPtr schema = table.FindSchema(*snapshot.schema_id)) return schema;
  return Status::Invalid("snapshot ", snapshot.id, " has schema ", *snapshot.schema_id,
                         ", which the table's metadata lacks");
}

Result<SnapshotChoice> ChooseEnd(const TableMetadata& table, const ScanOptions& options) {
  SnapshotChoice choice{.schema = table.current_schema};
  bool is_fixed = true;
  if (options.snapshot_id) {
    ARROW_ASSIGN_OR_RAISE(choice.snapshot, ById(table, *options.snapshot_id));
  } else if (options.as_of) {
    ARROW_ASSIGN_OR_RAISE(choice.snapshot, AsOf(table, options));
  } else if (options.ref && *options.ref != "main") {
    ARROW_ASSIGN_OR_RAISE(const format::SnapshotRef* ref, FindRef(table, *options.ref));
    ARROW_ASSIGN_OR_RAISE(choice.snapshot, ById(table, ref->snapshot_id));
    is_fixed = ref->is_tag;
  } else {
    if (!table.current_snapshot_id) return choice;
    ARROW_ASSIGN_OR_RAISE(choice.snapshot, ById(table, *table.current_snapshot_id));
    is_fixed = false;
  }
  if (is_fixed) {
    ARROW_ASSIGN_OR_RAISE(choice.schema, SchemaOf(table, *choice.snapshot));
  }
  return choice;
}

// Newest first. `since` itself may have expired, so long as its child has not.
Result<std::vector<const Snapshot*>> Between(const TableMetadata& table, int64_t since,
                                             const Snapshot& end) {
  std::vector<const Snapshot*> range;
  for (int64_t id = end.id; id != since;) {
    const Snapshot* snapshot = table.FindSnapshot(id);
    if (snapshot == nullptr) {
      return Status::Invalid("snapshot ", since, " is not an ancestor of snapshot ", end.id,
                             " as far as the table still tells: snapshot ", id, " has expired");
    }
    if (!snapshot->parent_id || *snapshot->parent_id == -1 ||
        range.size() == table.snapshots.size()) {
      ARROW_RETURN_NOT_OK(ById(table, since));
      return Status::Invalid("snapshot ", since, " is not an ancestor of snapshot ", end.id);
    }
    range.push_back(snapshot);
    id = *snapshot->parent_id;
  }
  return range;
}

// An id may come as text, and a tag may be named like one, as that of a year is.
Result<int64_t> StartOfRange(const TableMetadata& table, const ScanOptions& options) {
  if (options.since_snapshot_id) {
    if (options.since_ref) return Status::Invalid("give only one snapshot to start after");
    return *options.since_snapshot_id;
  }
  const std::optional<int64_t> id = ParseNumber<int64_t>(*options.since_ref);
  if (id && (table.FindSnapshot(*id) || !table.refs.contains(*options.since_ref))) return *id;
  ARROW_ASSIGN_OR_RAISE(const format::SnapshotRef* ref, FindRef(table, *options.since_ref));
  return ref->snapshot_id;
}

Result<std::vector<const Snapshot*>> AppendsSince(const TableMetadata& table, const Snapshot* end,
                                                  const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const int64_t since, StartOfRange(table, options));
  if (end == nullptr) {
    return Status::Invalid("the table has no current snapshot, so none follows snapshot ", since);
  }
  ARROW_ASSIGN_OR_RAISE(const auto range, Between(table, since, *end));
  std::vector<const Snapshot*> appends;
  for (const Snapshot* snapshot : std::views::reverse(range)) {
    if (snapshot->operation == "append") {
      appends.push_back(snapshot);
    } else if (snapshot->operation != "replace" && !options.skip_overwrites) {
      return Status::Invalid(
          "snapshot ", snapshot->id, " is no append (its operation is ",
          snapshot->operation.empty() ? "not recorded" : "'" + snapshot->operation + "'",
          "), so appended rows would not tell all that changed; use the option skip_overwrites to "
          "read the appends alone");
    }
  }
  return appends;
}

}  // namespace

Result<SnapshotChoice> ChooseSnapshot(const TableMetadata& table, const ScanOptions& options) {
  if ((options.snapshot_id && options.ref) ||
      ((options.snapshot_id || options.ref) && options.as_of)) {
    return Status::Invalid("choose a snapshot in one way only: by id, by ref or by time");
  }
  ARROW_ASSIGN_OR_RAISE(SnapshotChoice choice, ChooseEnd(table, options));
  if (options.since_snapshot_id || options.since_ref) {
    ARROW_ASSIGN_OR_RAISE(choice.appends, AppendsSince(table, choice.snapshot, options));
  }
  return choice;
}

}  // namespace calve::plan

#include "flight/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "flight/json.h"

namespace calve::flight {
namespace {

constexpr size_t kMostRequestBytes = size_t{1} << 20U;
constexpr int64_t kMostShards = 1024;

// In the order of their enums.
constexpr std::array<std::string_view, 2> kPlannings = {"lazy", "eager"};
constexpr std::array<std::string_view, 3> kAssignments = {"greedy", "round-robin", "rendezvous"};

std::string NameOf(Planning planning) {
  return std::string(kPlannings.at(static_cast<size_t>(planning)));
}

template <typename Choice, size_t kCount, typename Target>
Status TakeChoice(Members& members, const std::string& key,
                  const std::array<std::string_view, kCount>& names, Target& target) {
  std::optional<std::string> given;
  ARROW_RETURN_NOT_OK(members.Take(key, given));
  if (!given) return Status::OK();
  const auto name = std::ranges::find(names, *given);
  if (name == names.end()) {
    return Status::Invalid(fmt::format("\"{}\" must be one of: {}", key, fmt::join(names, ", ")));
  }
  target = static_cast<Choice>(name - names.begin());
  return Status::OK();
}

Status ReadCommand(std::string_view json, Request& request) {
  if (json.size() > kMostRequestBytes) return Status::Invalid("it is larger than 1 MiB");
  ARROW_ASSIGN_OR_RAISE(Members members, Members::Parse(json));
  ScanOptions& scan = request.scan;
  for (const Status& status : {
           members.Take("table", request.table),
           members.Take("columns", scan.columns),
           members.Take("filter", scan.filter),
           members.Take("limit", scan.limit),
           members.Take("snapshot", scan.snapshot_id),
           members.Take("ref", scan.ref),
           members.Take("as_of", scan.as_of),
           members.Take("since_snapshot", scan.since_snapshot_id),
           members.Take("skip_overwrites", scan.skip_overwrites),
           members.Take("timezone", scan.timezone),
           members.Take("prune", scan.prune),
           members.Take("ordered", request.ordered),
           members.Take("shards", request.shards),
           members.Take("streams", request.streams),
           TakeChoice<Planning>(members, "planning", kPlannings, request.planning),
           TakeChoice<Assignment>(members, "assign", kAssignments, request.assignment),
       }) {
    ARROW_RETURN_NOT_OK(status);
  }
  // Passing over a misspelled filter would give rows that the client meant to leave out.
  if (const auto key = members.AnyKey())
    return Status::Invalid("\"", *key, "\" is not a known key");
  if (request.table.empty()) return Status::Invalid("\"table\" is required");
  if (request.streams < 1) return Status::Invalid("\"streams\" must be at least 1");
  if (request.shards && (*request.shards < 1 || *request.shards > kMostShards)) {
    return Status::Invalid("\"shards\" must be from 1 to ", kMostShards);
  }
  return Status::OK();
}

}  // namespace

Result<Request> ParseRequest(const rpc::FlightDescriptor& descriptor, Request defaults) {
  if (descriptor.type == rpc::FlightDescriptor::CMD) {
    const Status status = ReadCommand(descriptor.cmd, defaults);
    if (!status.ok()) return Status::Invalid("the descriptor's command: ", status.message());
    return defaults;
  }
  if (descriptor.path.size() != 1) {
    return Status::Invalid("the descriptor's path must have one part: a table's name");
  }
  defaults.table = descriptor.path.front();
  return defaults;
}

rpc::FlightDescriptor DescribeScan(const std::string& table, const FlightReadOptions& options) {
  const ScanOptions& scan = options.scan;
  Members members;
  members.Set("table", table);
  members.Set("columns", scan.columns);
  if (!scan.filter.empty()) members.Set("filter", scan.filter);
  members.Set("limit", scan.limit);
  members.Set("snapshot", scan.snapshot_id);
  members.Set("ref", scan.ref);
  members.Set("as_of", scan.as_of);
  members.Set("since_snapshot", scan.since_snapshot_id);
  if (scan.skip_overwrites) members.Set("skip_overwrites", true);
  members.Set("timezone", scan.timezone);
  if (!scan.prune) members.Set("prune", false);
  if (options.ordered) members.Set("ordered", true);
  if (options.planning) members.Set("planning", NameOf(*options.planning));
  members.Set("streams", int64_t{options.streams});
  return rpc::FlightDescriptor::Command(members.ToJson());
}

Result<PlanNotes> PlanNotes::FromJson(std::string_view json) {
  ARROW_ASSIGN_OR_RAISE(Members members, Members::Parse(json));
  PlanNotes notes;
  ARROW_RETURN_NOT_OK(members.Take("snapshot", notes.snapshot_id));
  ARROW_RETURN_NOT_OK(TakeChoice<Planning>(members, "planning", kPlannings, notes.planning));
  ARROW_RETURN_NOT_OK(members.Take("ticket_lifetime", notes.ticket_lifetime));
  return notes;
}

std::string PlanNotes::ToJson() const {
  Members members;
  members.Set("snapshot", snapshot_id);
  members.Set("planning", NameOf(planning));
  members.Set("ticket_lifetime", ticket_lifetime);
  return members.ToJson();
}

}  // namespace calve::flight

#include "flight/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace calve::flight {
namespace {

constexpr size_t kMostRequestBytes = size_t{1} << 20U;
constexpr int64_t kMostShards = 1024;

// In the order of their enums.
constexpr std::array<std::string_view, 2> kPlannings = {"lazy", "eager"};
constexpr std::array<std::string_view, 3> kAssignments = {"greedy", "round-robin", "rendezvous"};

std::string_view NameOf(Planning planning) { return kPlannings.at(static_cast<size_t>(planning)); }

// One member of a JSON object, which is not null.
struct Member {
  Json object;
  std::string_view key;
  Json value;

  Status MustBe(std::string_view kind) const {
    return Status::Invalid("\"", key, "\" must be ", kind);
  }

  template <typename Target>
  Status To(Target& target, std::string_view kind) const {
    return object.Read(key, target).ok() ? Status::OK() : MustBe(kind);
  }

  // It may be written as a string, for languages whose numbers cannot hold a snapshot's id.
  template <typename Target>
  Status ToInteger(Target& target) const {
    const auto spelled = ParseNumber<int64_t>(value.AsString().ValueOr(""));
    if (!spelled) return To(target, "a 64-bit integer");
    target = *spelled;
    return Status::OK();
  }

  template <typename Choice, typename Names, typename Target>
  Status ToChoice(const Names& names, Target& target) const {
    const auto name = std::ranges::find(names, value.AsString().ValueOr(""));
    if (name == names.end()) return MustBe(fmt::format("one of: {}", fmt::join(names, ", ")));
    target = static_cast<Choice>(name - names.begin());
    return Status::OK();
  }
};

Status ReadMember(const Member& member, Request& request) {
  constexpr std::string_view kText = "a string";
  constexpr std::string_view kSwitch = "true or false";
  const std::string_view key = member.key;
  ScanOptions& scan = request.scan;
  if (key == "table") return member.To(request.table, kText);
  if (key == "columns") return member.To(scan.columns, "an array of strings");
  if (key == "filter") {
    scan.filter = std::string(member.value.AsString().ValueOr(""));
    return member.value.AsString().ok() ? Status::OK() : member.MustBe(kText);
  }
  if (key == "limit") return member.ToInteger(scan.limit);
  if (key == "snapshot") return member.ToInteger(scan.snapshot_id);
  if (key == "ref") return member.To(scan.ref, kText);
  if (key == "as_of") return member.To(scan.as_of, kText);
  if (key == "since_snapshot") {
    return member.value.is_string() ? member.To(scan.since_ref, kText)
                                    : member.ToInteger(scan.since_snapshot_id);
  }
  if (key == "skip_overwrites") return member.To(scan.skip_overwrites, kSwitch);
  if (key == "timezone") return member.To(scan.timezone, kText);
  if (key == "prune") return member.To(scan.prune, kSwitch);
  if (key == "ordered") return member.To(request.ordered, kSwitch);
  if (key == "shards") return member.ToInteger(request.shards);
  if (key == "streams") return member.ToInteger(request.streams);
  if (key == "planning") return member.ToChoice<Planning>(kPlannings, request.planning);
  if (key == "assign") return member.ToChoice<Assignment>(kAssignments, request.assignment);
  // Passing over a misspelled filter would give rows that the client meant to leave out.
  return Status::Invalid("\"", key, "\" is not a known key");
}

Status ReadCommand(std::string_view json, Request& request) {
  if (json.size() > kMostRequestBytes) return Status::Invalid("it is larger than 1 MiB");
  const Result<JsonDocument> document = JsonDocument::Parse(json);
  if (!document.ok()) return Within("it is not JSON", document.status());
  const auto members = document->root().AsObject();
  if (!members.ok()) return Status::Invalid("it is not a JSON object");
  std::set<std::string_view> seen;
  for (const auto& [key, value] : *members) {
    if (value.is_null()) continue;
    if (!seen.insert(key).second) return Status::Invalid("\"", key, "\" is given twice");
    ARROW_RETURN_NOT_OK(ReadMember({document->root(), key, value}, request));
  }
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
    ARROW_RETURN_NOT_OK(RefuseFlightSql(descriptor.cmd));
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
  JsonWriter out;
  out.BeginObject().Key("table").String(table);
  if (scan.columns) out.Key("columns").Strings(*scan.columns);
  if (!scan.filter.empty()) out.Key("filter").String(scan.filter.ToString());
  out.OptionalInt("limit", scan.limit).OptionalInt("snapshot", scan.snapshot_id);
  if (scan.ref) out.Key("ref").String(*scan.ref);
  if (scan.as_of) out.Key("as_of").String(*scan.as_of);
  out.OptionalInt("since_snapshot", scan.since_snapshot_id);
  if (scan.since_ref) out.Key("since_snapshot").String(*scan.since_ref);
  if (scan.skip_overwrites) out.Key("skip_overwrites").Bool(true);
  out.Key("timezone").String(scan.timezone);
  if (!scan.prune) out.Key("prune").Bool(false);
  if (options.ordered) out.Key("ordered").Bool(true);
  if (options.planning) out.Key("planning").String(NameOf(*options.planning));
  out.Key("streams").Int(options.streams);
  return rpc::FlightDescriptor::Command(out.EndObject().Finish());
}

Result<PlanNotes> PlanNotes::FromJson(std::string_view json) {
  ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(json));
  PlanNotes notes;
  ARROW_RETURN_NOT_OK(document.root().ReadOptional("snapshot", notes.snapshot_id));
  ARROW_RETURN_NOT_OK(document.root().Read("ticket_lifetime", notes.ticket_lifetime));
  return notes;
}

std::string PlanNotes::ToJson(Planning planning) const {
  JsonWriter out;
  out.BeginObject().Key("planning").String(NameOf(planning)).OptionalInt("snapshot", snapshot_id);
  return out.Key("ticket_lifetime").Int(ticket_lifetime).EndObject().Finish();
}

}  // namespace calve::flight

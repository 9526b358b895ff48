#include "changes/checkpoint.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libdeflate.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace calve::changes {
namespace {

constexpr int kCheckpointVersion = 1;
constexpr size_t kNumberDigits = 10;
constexpr size_t kStampDigits = 8;
constexpr std::string_view kNoSnapshot = "none";

std::string TextOf(SnapshotId id) { return id ? std::to_string(*id) : std::string(kNoSnapshot); }

void WriteSelection(const Checkpoint& checkpoint, JsonWriter& out) {
  if (checkpoint.columns) out.Key("columns").Strings(*checkpoint.columns);
  if (checkpoint.filter.empty()) return;
  out.Key("filter").String(checkpoint.filter).Key("timezone").String(checkpoint.timezone);
}

// Tells one follower's steps from another's. Stored in names, so it must never change.
std::string StampOf(const Checkpoint& checkpoint) {
  JsonWriter out;
  WriteSelection(checkpoint, out.BeginObject().Key("table-uuid").String(checkpoint.table_uuid));
  const std::string text = out.EndObject().Finish();
  return fmt::format("{:0{}x}", libdeflate_crc32(0, text.data(), text.size()), kStampDigits);
}

void WriteSnapshotId(SnapshotId id, JsonWriter& out) { id ? out.String(TextOf(id)) : out.Null(); }

Result<SnapshotId> SnapshotIdIn(Json value) {
  // As a number, it may have been rounded.
  const SnapshotId id = ParseNumber<int64_t>(value.AsString().ValueOr(""));
  if (!id && !value.is_null()) return value.Error("expected an id in quotes");
  return id;
}

}  // namespace

Result<Checkpoint> Checkpoint::FromJson(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(text));
  const Json root = document.root();
  int64_t version = 0;
  ARROW_RETURN_NOT_OK(root.Read("version", version));
  if (version != kCheckpointVersion) {
    return Status::NotImplemented("has version ", version, ", and this calve reads only version ",
                                  kCheckpointVersion, "; upgrade calve");
  }
  Checkpoint checkpoint;
  ARROW_RETURN_NOT_OK(root.Read("table-uuid", checkpoint.table_uuid));
  if (root.Find("snapshot-id") || !root.Has("snapshot-id")) {
    ARROW_ASSIGN_OR_RAISE(const Json id, root.Get("snapshot-id"));
    ARROW_ASSIGN_OR_RAISE(checkpoint.snapshot_id, SnapshotIdIn(id));
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> via, root.FindArray("via"));
  for (const Json id : via) {
    ARROW_ASSIGN_OR_RAISE(checkpoint.via.emplace_back(), SnapshotIdIn(id));
  }
  ARROW_ASSIGN_OR_RAISE(checkpoint.steps, root.GetId("steps"));
  ARROW_RETURN_NOT_OK(root.ReadOptional("branch", checkpoint.branch));
  ARROW_RETURN_NOT_OK(root.ReadOptional("columns", checkpoint.columns));
  ARROW_RETURN_NOT_OK(root.ReadOptional("filter", checkpoint.filter));
  if (!checkpoint.filter.empty()) ARROW_RETURN_NOT_OK(root.Read("timezone", checkpoint.timezone));
  if (const std::optional<Json> ids = root.Find("field-ids")) {
    ARROW_ASSIGN_OR_RAISE(const auto members, ids->AsObject());
    for (const auto& [name, id] : members) {
      ARROW_RETURN_NOT_OK(id.To(checkpoint.field_ids[std::string(name)]));
    }
  }
  return checkpoint;
}

std::string Checkpoint::ToJson() const {
  JsonWriter out;
  out.BeginObject().Key("version").Int(kCheckpointVersion).Key("table-uuid").String(table_uuid);
  WriteSnapshotId(snapshot_id, out.Key("snapshot-id"));
  if (!via.empty()) {
    out.Key("via").BeginArray();
    for (const SnapshotId id : via) WriteSnapshotId(id, out);
    out.EndArray();
  }
  out.Key("steps").Int(steps);
  if (!branch.empty()) out.Key("branch").String(branch);
  WriteSelection(*this, out);
  if (!field_ids.empty()) {
    out.Key("field-ids").BeginObject();
    for (const auto& [name, id] : field_ids) out.Key(name).Int(id);
    out.EndObject();
  }
  return out.EndObject().Finish() + '\n';
}

Status Checkpoint::CheckFits(const Checkpoint& other) const {
  if (table_uuid != other.table_uuid) {
    return Status::Invalid("is another table's: it has the uuid ", table_uuid, ", and this table ",
                           other.table_uuid, "; name another checkpoint");
  }
  std::string kept;
  if (!branch.empty() && !other.branch.empty() && branch != other.branch) {
    kept = "the branch " + branch;
  } else if (columns != other.columns) {
    kept = columns ? fmt::format("the columns {}", fmt::join(*columns, ",")) : "every column";
  } else if (filter != other.filter || timezone != other.timezone) {
    kept = filter.empty() ? "no filter" : "the filter " + filter + " in the time zone " + timezone;
  } else {
    return Status::OK();
  }
  return Status::Invalid("was made with ", kept,
                         ", and other rows would not fit those that it has given; ask for the "
                         "same, or name a new checkpoint. That starts with every row, or here if "
                         "the option from is ",
                         TextOf(snapshot_id));
}

std::string Checkpoint::StepName(int64_t number, SnapshotId from) const {
  return fmt::format("{:0{}}_{}_{}_{}", number, kNumberDigits, TextOf(from), TextOf(snapshot_id),
                     StampOf(*this));
}

Result<std::optional<Checkpoint>> Checkpoint::AfterStep(std::string_view name) const {
  const std::vector<std::string> parts = absl::StrSplit(std::string(name), '_');
  if (parts.size() != 4 || parts[0].size() != kNumberDigits || parts[3].size() != kStampDigits) {
    return std::nullopt;
  }
  const auto number = ParseNumber<uint32_t>(parts[0]);
  Checkpoint after = *this;
  after.snapshot_id = ParseNumber<int64_t>(parts[2]);
  if (!number || parts[2] != TextOf(after.snapshot_id)) return std::nullopt;
  if (parts[3] != StampOf(*this)) {
    return Status::Invalid("the step ", name,
                           " is of another table, or of other columns or another filter; write "
                           "to a new folder");
  }
  after.steps = int64_t{*number} + 1;
  return after;
}

}  // namespace calve::changes

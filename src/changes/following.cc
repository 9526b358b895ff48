#include "changes/following.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/json_writer.h"
#include "base/text.h"
#include "expr/expr_json.h"
#include "expr/parse.h"
#include "scan/state.h"

namespace calve::changes {
namespace {

constexpr int64_t kCenturyMicros = int64_t{36525} * 86400 * 1000000;

std::string IdentityOf(const format::TableMetadata& table) {
  return table.uuid.empty() ? table.location : table.uuid;
}

// The same for two spellings of one filter.
Result<std::string> MeaningOf(const Expression& filter, const format::Schema& schema,
                              const expr::ParseOptions& options) {
  if (filter.empty()) return std::string();
  ARROW_ASSIGN_OR_RAISE(const expr::ExprPtr bound, expr::Bind(*filter.node(), schema, options));
  JsonWriter out;
  expr::WriteExpr(*bound, schema, out);
  return out.Finish();
}

}  // namespace

const format::TableMetadata& Following::metadata() const {
  return *lookout_.table().state().loaded.metadata;
}

Result<End> Following::FindTarget() const {
  return FindEnd(metadata(), options_.changes.to.value_or(std::string("main")),
                 options_.changes.timezone);
}

Status Following::AboutCheckpoint(const Status& failure) const {
  if (failure.ok()) return failure;
  return failure.WithMessage("the checkpoint ", file_ ? options_.checkpoint + " " : "",
                             failure.message());
}

Status Following::Open() {
  const ChangesOptions& wanted = options_.changes;
  if (options_.interval && options_.interval->count() <= 0) {
    return Status::Invalid("the interval must be at least a millisecond");
  }
  if (options_.interval && !lookout_.table().state().renewal) {
    return Status::Invalid(
        "a metadata file tells of no later commit; to keep following a table, open it by its name "
        "or its folder");
  }
  ARROW_ASSIGN_OR_RAISE(const End target, FindTarget());
  ARROW_ASSIGN_OR_RAISE(series_, Series::Bind(lookout_.table(), target.choice.schema, wanted));
  if (MeaningOf(wanted.filter, readable_schema(), {wanted.timezone}) !=
      MeaningOf(wanted.filter, readable_schema(), {wanted.timezone, kCenturyMicros})) {
    return Status::Invalid(
        "a filter that depends on the current time cannot be followed, as no step would delete the "
        "rows that leave it; write the time out");
  }
  place_ = {
      .table_uuid = IdentityOf(metadata()), .branch = target.branch, .columns = wanted.columns};
  if (!wanted.filter.empty()) {
    place_.filter = wanted.filter.ToString();
    place_.timezone = wanted.timezone;
  }
  return options_.checkpoint.empty() ? Status::OK() : Resume();
}

Status Following::Resume() {
  ARROW_ASSIGN_OR_RAISE(file_, CheckpointFile::Hold(options_.checkpoint));
  ARROW_ASSIGN_OR_RAISE(saved_, file_->Read());
  if (saved_) {
    // A table of format version 1 may have been given its uuid since.
    if (saved_->table_uuid == metadata().location) place_.table_uuid = saved_->table_uuid;
    if (MeaningOf(saved_->filter, readable_schema(), {saved_->timezone}) ==
        MeaningOf(options_.changes.filter, readable_schema(), {place_.timezone})) {
      place_.filter = saved_->filter;
      place_.timezone = saved_->timezone;
    }
    ARROW_RETURN_NOT_OK(AboutCheckpoint(saved_->CheckFits(place_)));
    const std::string branch = place_.branch;
    place_ = *saved_;
    place_.via.clear();
    if (!branch.empty()) place_.branch = branch;
    has_start_ = true;
  }
  const std::optional<Checkpoint> next = file_->ReadNext();
  if (next && next->CheckFits(place_).ok() && next->Follows(saved_)) {
    unfinished_ = next->via;
    unfinished_.push_back(next->snapshot_id);
  }
  return Status::OK();
}

Status Following::Look(const std::stop_token& stop) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Table> seen, lookout_.Look(stop));
  if (seen) MoveTo(*seen);
  if (!is_planned_) ARROW_RETURN_NOT_OK(Plan());
  ARROW_ASSIGN_OR_RAISE(const End target, FindTarget());
  has_ended_ = !options_.interval || target.is_final;
  if (legs_.empty()) lookout_.NoteSuccess();
  return Status::OK();
}

void Following::MoveTo(const Table& table) {
  // A replica of the catalog may lag.
  const format::TableMetadata& seen = *table.state().loaded.metadata;
  if (seen.uuid == metadata().uuid && seen.last_updated_ms < metadata().last_updated_ms &&
      place_.snapshot_id && seen.snapshots.Peek(*place_.snapshot_id) == nullptr) {
    return;
  }
  lookout_.MoveTo(table);
  is_planned_ = has_ended_ = false;
}

Result<End> Following::FindStart() {
  const ChangesOptions& wanted = options_.changes;
  if (!has_start_ && wanted.from) {
    ARROW_ASSIGN_OR_RAISE(End start, FindEnd(metadata(), *wanted.from, wanted.timezone));
    place_.snapshot_id = start.id();
    has_start_ = true;
    // After a crash, its name could mean a later snapshot.
    if (!start.branch.empty()) ARROW_RETURN_NOT_OK(Save(place_));
    return start;
  }
  if (!place_.snapshot_id) return End{.choice = {.schema = metadata().current_schema}};
  if (metadata().FindSnapshot(*place_.snapshot_id) != nullptr) {
    return FindEnd(metadata(), *place_.snapshot_id, wanted.timezone);
  }
  return AboutCheckpoint(Status::Invalid(
      "is at snapshot ", *place_.snapshot_id,
      ", which the table does not have: it has expired, so nothing tells what has changed since.\n"
      "To start again with every row, remove the checkpoint and what was made from its changes.\n"
      "To do without the lost changes, remove it, let the option from name a snapshot that is "
      "left, and write to a new output."));
}

Status Following::Plan() {
  const format::TableMetadata& table = metadata();
  if (place_.table_uuid != table.uuid && place_.table_uuid != table.location) {
    return Status::Invalid("another table has taken this one's place: it has the uuid ",
                           IdentityOf(table), ", not ", place_.table_uuid,
                           "; start again with a new checkpoint");
  }
  ARROW_ASSIGN_OR_RAISE(const End target, FindTarget());
  ARROW_ASSIGN_OR_RAISE(const End start, FindStart());
  ARROW_ASSIGN_OR_RAISE(
      series_, Series::Bind(lookout_.table(), LaterSchema(table, start, target), options_.changes));
  ARROW_RETURN_NOT_OK(KeepFieldIds());
  ARROW_RETURN_NOT_OK(CheckUnfinished());
  legs_.clear();
  target_ = place_.snapshot_id;
  // Straight to the target, a row that an unfinished step inserted might never be deleted.
  for (const SnapshotId id : unfinished_) AddLegs(id, /*is_repeat=*/true);
  AddLegs(target.id(), /*is_repeat=*/false);
  is_planned_ = true;
  return Status::OK();
}

// Once a name means another column, rows enter and leave the selection with no commit to say so.
Status Following::KeepFieldIds() {
  const plan::PlanRequest& request = series_.bound->to;
  std::vector<int32_t> ids = expr::FieldIds(*request.filter);
  if (options_.changes.columns) {
    const std::vector<int32_t>& read = request.context->projection;
    ids.insert(ids.end(), read.begin(), read.end() - std::ssize(options_.changes.key));
  }
  std::map<std::string, int32_t> now;
  for (const int32_t id : ids) {
    std::string name;
    for (const format::Field* field : readable_schema().PathTo(id)) {
      name += (name.empty() ? "" : ".") + AsciiLower(field->name);
    }
    now.emplace(std::move(name), id);
  }
  for (const auto& [name, id] : now) {
    const int32_t before = place_.field_ids.emplace(name, id).first->second;
    if (before == id) continue;
    return Status::Invalid("another column has taken the name ", name, ": it has the field id ", id,
                           ", not ", before,
                           ", so later rows would not fit those that were given; start again with "
                           "a new checkpoint and output");
  }
  return Status::OK();
}

// To go on would give other rows under the step's number, and leave its own rows in the sink.
Status Following::CheckUnfinished() const {
  for (const SnapshotId id : unfinished_) {
    if (!id || metadata().snapshots.Peek(*id) != nullptr) continue;
    return Status::Invalid(
        "snapshot ", *id, " has expired, and an unfinished step may have given some of its rows; ",
        file_ ? "take back what that step gave, and remove " + options_.checkpoint + ".next"
              : std::string("start again"));
  }
  return Status::OK();
}

Status Following::WriteUnfinished(int64_t steps) {
  if (!file_) return Status::OK();
  Checkpoint next = place_;
  next.steps = steps;
  next.snapshot_id = unfinished_.back();
  next.via.assign(unfinished_.begin(), unfinished_.end() - 1);
  return file_->WriteNext(next);
}

// From `target_`, which it moves.
void Following::AddLegs(SnapshotId to, bool is_repeat) {
  const SnapshotId from = std::exchange(target_, to);
  if (!has_start_ && legs_.empty() && to) {
    legs_.push_back({{from, to, metadata().FindSnapshot(*to)->timestamp_ms}, to, is_repeat});
    return;
  }
  for (const Hop& hop : FindRoute(metadata(), from, to, series_.route)) {
    legs_.push_back({hop, series_.route.by_commit ? hop.to : to, is_repeat});
  }
}

Result<StepPtr> Following::Next(const std::stop_token& stop) {
  if (given_) ARROW_RETURN_NOT_OK(Commit(*given_));
  while (!is_planned_ || legs_.empty()) {
    if (is_planned_) {
      // Past compactions, lest the snapshot before them expire; or to the start of a first run.
      Checkpoint idle = place_;
      idle.snapshot_id = target_;
      ARROW_RETURN_NOT_OK(Save(idle));
      unfinished_.clear();
      if (has_ended_) return nullptr;
    }
    ARROW_RETURN_NOT_OK(Look(stop));
  }
  return Give(1, legs_.front().reached);
}

Result<StepPtr> Following::CatchUp() {
  if (given_) ARROW_RETURN_NOT_OK(Commit(*given_));
  ARROW_RETURN_NOT_OK(Look({}));
  return Give(legs_.size(), target_);
}

Result<StepPtr> Following::Give(size_t legs, SnapshotId reached) {
  Checkpoint after = place_;
  after.snapshot_id = reached;
  after.steps += static_cast<int64_t>(legs);
  const bool is_repeat = legs > 0 && legs_.front().is_repeat;
  if (legs > 0 && !legs_[legs - 1].is_repeat) {
    if (!is_repeat) unfinished_.clear();
    unfinished_.push_back(reached);
    ARROW_RETURN_NOT_OK(WriteUnfinished(place_.steps + 1));
  } else if (legs < legs_.size() && legs_[legs].is_repeat && !unfinished_.empty()) {
    // The rest must outlast this step's commit.
    ARROW_RETURN_NOT_OK(WriteUnfinished(after.steps + 1));
  }
  Series series = series_;
  series.from = place_.snapshot_id;
  series.to = reached;
  series.first_ordinal = place_.steps;
  for (; legs > 0; --legs, legs_.pop_front()) series.hops.push_back(legs_.front().hop);
  given_ = StepPtr(new StepState{.changes = std::move(series).Share(),
                                 .name = after.StepName(place_.steps, place_.snapshot_id),
                                 .number = place_.steps,
                                 .is_repeat = is_repeat,
                                 .before = saved_,
                                 .after = after,
                                 .checkpoint_path = file_ ? file_->path() : "",
                                 .follower = weak_from_this()});
  return given_;
}

Status Following::Commit(StepState& step) {
  if (step.is_committed) return Status::OK();
  if (&step != given_.get()) return Status::Invalid("the step was taken back, and will come again");
  ARROW_RETURN_NOT_OK(Save(step.after));
  if (legs_.empty() || !legs_.front().is_repeat) unfinished_.clear();
  std::erase(unfinished_, place_.snapshot_id);
  step.is_committed = true;
  given_.reset();
  lookout_.NoteSuccess();
  return Status::OK();
}

Status Following::Save(const Checkpoint& checkpoint) {
  if (file_ && saved_ != checkpoint) ARROW_RETURN_NOT_OK(file_->Replace(checkpoint));
  saved_ = place_ = checkpoint;
  has_start_ = true;
  return Status::OK();
}

void Following::TakeBack() {
  given_.reset();
  is_planned_ = has_ended_ = false;
}

Status Following::Retry(const Status& failure) {
  TakeBack();
  return failure.IsIOError() ? lookout_.NoteFailure(failure) : failure;
}

Status Following::Forget() {
  TakeBack();
  unfinished_.clear();
  return file_ ? file_->RemoveNext() : Status::OK();
}

Result<bool> Following::SkipStored(const std::vector<std::string>& names) {
  Checkpoint last = place_;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Checkpoint> after, place_.AfterStep(name));
    if (after && after->steps > last.steps) last = *after;
  }
  const bool was_behind = last.steps > place_.steps;
  if (was_behind) ARROW_RETURN_NOT_OK(Save(last));
  ARROW_RETURN_NOT_OK(Forget());
  return was_behind;
}

void Following::Close() {
  is_closed_ = true;
  given_.reset();
  file_.reset();
}

}  // namespace calve::changes

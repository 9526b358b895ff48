#include "calve/follow.h"

#include "changes/following.h"
#include "scan/state.h"

namespace calve {
namespace {

template <typename Call>
auto InTurn(changes::Following& following, const Call& call) -> decltype(call()) {
  const std::scoped_lock lock(following.mutex);
  if (following.is_closed()) return Status::Invalid("the follower is closed");
  return Guarded(call);
}

// For a step that has outlived its follower, as that of a loop which was left does.
Status CommitAlone(changes::StepState& step) {
  if (step.checkpoint_path.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto file, changes::CheckpointFile::Hold(step.checkpoint_path));
  ARROW_ASSIGN_OR_RAISE(const std::optional<changes::Checkpoint> found, file->Read());
  if (found != step.before && found != step.after) {
    return Status::Invalid("the checkpoint ", file->path(), " has moved since this step was given");
  }
  if (found != step.after) {
    // Another run may have given rows beyond this step's, which the next must know of.
    std::optional<changes::Checkpoint> next = file->ReadNext();
    if (next && next->Follows(found) && next->snapshot_id != step.after.snapshot_id) {
      next->steps = step.after.steps + 1;
      ARROW_RETURN_NOT_OK(file->WriteNext(*next));
    }
    ARROW_RETURN_NOT_OK(file->Replace(step.after));
  }
  step.is_committed = true;
  return Status::OK();
}

}  // namespace

const Changes& Step::changes() const { return state_->changes; }
int64_t Step::number() const { return state_->number; }
bool Step::is_repeat() const { return state_->is_repeat; }
const std::string& Step::name() const { return state_->name; }

Status Step::Commit() const {
  if (state_->is_committed) return Status::OK();
  return Guarded([&] {
    if (const auto following = state_->follower.lock()) {
      const std::scoped_lock lock(following->mutex);
      if (!following->is_closed()) return following->Commit(*state_);
    }
    return CommitAlone(*state_);
  });
}

Result<Follower> Follower::Open(const Table& table, const FollowOptions& options) {
  return Guarded([&]() -> Result<Follower> {
    ARROW_ASSIGN_OR_RAISE(const Table whole, scan::WithHistory(table));
    auto state = std::make_shared<changes::Following>(whole, options);
    ARROW_RETURN_NOT_OK(state->Open());
    return Follower(std::move(state));
  });
}

Result<std::optional<Step>> Follower::Next(const std::stop_token& stop) const {
  ARROW_ASSIGN_OR_RAISE(changes::StepPtr step, InTurn(*state_, [&] { return state_->Next(stop); }));
  return step ? std::optional(Step(std::move(step))) : std::nullopt;
}

Result<Step> Follower::CatchUp() const {
  ARROW_ASSIGN_OR_RAISE(changes::StepPtr step, InTurn(*state_, [&] { return state_->CatchUp(); }));
  return Step(std::move(step));
}

std::shared_ptr<arrow::Schema> Follower::schema() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->schema();
}

Status Follower::Retry(const Status& failure) const {
  return InTurn(*state_, [&] { return state_->Retry(failure); });
}

Status Follower::Forget() const {
  return InTurn(*state_, [&] { return state_->Forget(); });
}

Result<bool> Follower::SkipStored(const std::vector<std::string>& names) const {
  return InTurn(*state_, [&] { return state_->SkipStored(names); });
}

void Follower::MoveTo(const Table& table) const {
  const std::scoped_lock lock(state_->mutex);
  state_->MoveTo(table);
}

void Follower::Close() const {
  const std::scoped_lock lock(state_->mutex);
  state_->Close();
}

}  // namespace calve

#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "calve/follow.h"
#include "changes/checkpoint.h"
#include "changes/lookout.h"
#include "changes/series.h"

namespace calve::changes {

/// What stands behind a `Step`. Immutable, but for `is_committed`.
struct StepState {
  Changes changes;
  std::string name;
  int64_t number = 0;
  bool is_repeat = false;
  /// What the file had, if there was one, and what it is to have.
  std::optional<Checkpoint> before;
  Checkpoint after;
  std::string checkpoint_path;
  std::weak_ptr<Following> follower;
  std::atomic<bool> is_committed = false;
};

using StepPtr = std::shared_ptr<StepState>;

/// What stands behind a `Follower`, which describes its functions. The caller holds `mutex`.
class Following : public std::enable_shared_from_this<Following> {
 public:
  Following(const Table& table, FollowOptions options)
      : options_(std::move(options)), lookout_(table, options_.interval) {}

  Status Open();
  /// Null at the end.
  Result<StepPtr> Next(const std::stop_token& stop);
  Result<StepPtr> CatchUp();
  Status Commit(StepState& step);
  Status Retry(const Status& failure);
  Status Forget();
  Result<bool> SkipStored(const std::vector<std::string>& names);
  void MoveTo(const Table& table);
  void Close();

  bool is_closed() const { return is_closed_; }
  const std::shared_ptr<arrow::Schema>& schema() const { return series_.schema; }

  std::mutex mutex;

 private:
  /// A hop, and the snapshot that the checkpoint has after it: compactions may lie between the two.
  struct Leg {
    Hop hop;
    SnapshotId reached;
    bool is_repeat = false;
  };

  const format::TableMetadata& metadata() const;
  const format::Schema& readable_schema() const {
    return *series_.bound->to.context->readable_schema;
  }
  Result<End> FindTarget() const;
  Status Resume();
  Status Look(const std::stop_token& stop);
  Result<End> FindStart();
  Status Plan();
  Status KeepFieldIds();
  Status CheckUnfinished() const;
  Status WriteUnfinished(int64_t steps);
  void AddLegs(SnapshotId to, bool is_repeat);
  Result<StepPtr> Give(size_t legs, SnapshotId reached);
  Status Save(const Checkpoint& checkpoint);
  void TakeBack();
  Status AboutCheckpoint(const Status& failure) const;

  const FollowOptions options_;
  Lookout lookout_;
  /// Null without a checkpoint.
  std::unique_ptr<CheckpointFile> file_;
  std::optional<Checkpoint> saved_;
  Checkpoint place_;
  /// False until the first step, unless a checkpoint or `from` says where that starts.
  bool has_start_ = false;
  /// Where the steps ended that were given and not committed, by this run or earlier ones.
  std::vector<SnapshotId> unfinished_;

  // As of the latest look.
  Series series_;
  std::deque<Leg> legs_;
  SnapshotId target_;
  bool is_planned_ = false;
  bool has_ended_ = false;

  StepPtr given_;
  bool is_closed_ = false;
};

}  // namespace calve::changes

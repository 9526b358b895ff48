#pragma once

#include <arrow/result.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "calve/changes.h"
#include "calve/table.h"

namespace calve {

namespace changes {
class Following;
struct StepState;
}  // namespace changes

/// A plain value. Later releases may add members, so set them by name.
struct FollowOptions {
  /// `from` counts only while there is no checkpoint; unset, the first step has every row as an
  /// insert. With `by_commit`, each commit is a step. An id or a past time as `to` ends the steps.
  ChangesOptions changes;
  /// A local file that keeps the place from one run to the next, or empty.
  std::string checkpoint;
  /// From one look for new commits to the next. Unset, the steps end with those of the first look.
  std::optional<std::chrono::milliseconds> interval = std::chrono::seconds(5);
};

/// What changed from one of a follower's checkpoints to the next. Cheap to copy and thread-safe. It
/// may outlive its follower.
class Step {
 public:
  /// Has the step's two snapshots, and reads nothing until it is asked to.
  const Changes& changes() const;
  /// Counts from 0 over all runs. With `by_commit`, it is the rows' `_change_ordinal`.
  int64_t number() const;
  /// Whether it was given before and not committed, so that some of its rows may have been used.
  bool is_repeat() const;
  /// A file name, of its number and its snapshots. Names sort in the order of their steps.
  const std::string& name() const;

  /// Moves the checkpoint past this step, unless that was done. Blocks.
  arrow::Status Commit() const;

 private:
  friend class Follower;

  explicit Step(std::shared_ptr<changes::StepState> state) : state_(std::move(state)) {}

  std::shared_ptr<changes::StepState> state_;
};

/// A table's changes as steps, which go on where the last run stopped. Replayed in order they give
/// the table, through rollbacks too. A step that was not committed comes again, with the same rows.
///
/// A cheap handle: copies share everything. Calls block, and take turns. It tells the runtime's
/// `on_outage` of failures that it waits out.
class Follower {
 public:
  /// Checks the options, and holds the checkpoint against other runs until it is closed or gone.
  static arrow::Result<Follower> Open(const Table& table, const FollowOptions& options);

  /// Commits the step that it gave last, and waits for another. Nothing at the end. A `stop` gives
  /// a Cancelled status at once.
  arrow::Result<std::optional<Step>> Next(const std::stop_token& stop = {}) const;
  /// The same, but it looks once and gives all that has changed as one step, even if nothing has.
  arrow::Result<Step> CatchUp() const;
  /// That of the steps, as of the latest look.
  std::shared_ptr<arrow::Schema> schema() const;

  /// Takes back the step that it gave last, which `Next` gives again once the table has been opened
  /// anew. Given why the step could not be read, it returns that if waiting will not mend it.
  arrow::Status Retry(const arrow::Status& failure = {}) const;
  /// Says that no row of an uncommitted step was used, be it an earlier run's. The next step then
  /// goes from the checkpoint straight to the latest snapshot.
  arrow::Status Forget() const;
  /// For a sink that stores each step at once under its name, and so exactly once. Given its names
  /// before the first step, moves the checkpoint past them, and says whether it had to. Fails on
  /// steps of another table or selection, and passes over other names.
  arrow::Result<bool> SkipStored(const std::vector<std::string>& names) const;
  /// For a table that was opened by a metadata file: the state that later looks are to see.
  void MoveTo(const Table& table) const;

  /// Lets go of the checkpoint, and commits nothing.
  void Close() const;

 private:
  explicit Follower(std::shared_ptr<changes::Following> state) : state_(std::move(state)) {}

  std::shared_ptr<changes::Following> state_;
};

}  // namespace calve

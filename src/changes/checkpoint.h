#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "changes/route.h"
#include "io/descriptor.h"

namespace calve::changes {

/// A follower's place, and what must stay the same for later steps to fit the earlier ones. A plain
/// value.
struct Checkpoint {
  static Result<Checkpoint> FromJson(std::string_view text);
  std::string ToJson() const;

  /// Fails where rows of `other`'s table, branch, columns or filter would not fit these.
  Status CheckFits(const Checkpoint& other) const;

  /// Whether this is of a step after `saved`. Without one, only a first step's is not left over
  /// from a checkpoint that was removed. Where that step is tried again, the rest counts as the
  /// second.
  bool Follows(const std::optional<Checkpoint>& saved) const {
    return saved ? steps > saved->steps : steps <= (via.empty() ? 1 : 2);
  }

  /// The name of the step that led here.
  std::string StepName(int64_t number, SnapshotId from) const;
  /// The same after the step of this name. Nothing where it is no step's.
  Result<std::optional<Checkpoint>> AfterStep(std::string_view name) const;

  bool operator==(const Checkpoint& other) const = default;

  /// The location, for a table that has no uuid.
  std::string table_uuid;
  SnapshotId snapshot_id;
  /// How many have been given.
  int64_t steps = 0;
  /// Empty until a branch has been followed.
  std::string branch;
  std::optional<std::vector<std::string>> columns;
  std::string filter;
  /// Empty without a filter.
  std::string timezone;
  /// Of the columns that `columns` and `filter` name, by their paths in lower case.
  std::map<std::string, int32_t> field_ids;
  /// Only while its step is unfinished: where earlier tries at that step ended, oldest first.
  std::vector<SnapshotId> via;
};

/// A checkpoint's file, held against every other holder for as long as this lives. A step that is
/// under way has its checkpoint beside it, as `FILE.next`, which a rename then puts in place.
///
/// For one thread at a time. Calls block.
class CheckpointFile {
 public:
  static Result<std::unique_ptr<CheckpointFile>> Hold(const std::string& path);
  ~CheckpointFile();

  /// Absolute.
  const std::string& path() const { return path_; }

  /// Nothing where there is no file.
  Result<std::optional<Checkpoint>> Read() const;
  /// Nothing also where it is damaged.
  std::optional<Checkpoint> ReadNext() const;

  Status WriteNext(const Checkpoint& next);
  Status RemoveNext();
  /// Atomic and durable. `FILE.next` stays only where this holder wrote it for a later step.
  Status Replace(const Checkpoint& checkpoint);

 private:
  CheckpointFile(std::string path, std::string lock_path);

  std::string next_path() const { return path_ + ".next"; }
  Status WriteAtomically(const std::string& target, const Checkpoint& checkpoint) const;

  const std::string path_;
  // The checkpoint itself cannot bear the lock, as it may be missing and is replaced.
  const std::string lock_path_;
  const io::Descriptor lock_;
  // Zero until the lock is held. A forked child must leave it to its parent.
  pid_t holder_ = 0;
  std::optional<Checkpoint> written_next_;
};

}  // namespace calve::changes

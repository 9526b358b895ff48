#pragma once

#include <ankerl/unordered_dense.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "read/deletes/held_keys.h"
#include "read/deletes/key_join.h"
#include "read/deletes/key_range.h"
#include "task/delete_checklist.h"

namespace calve::read {

class KeyScope;

/// One task's need of one scope, which it keeps alive.
struct KeyClaim {
  std::shared_ptr<KeyScope> scope;
  /// With only the scope's delete files.
  task::ScanTask task;
  Rank rank = 0;
  /// Of the scope, when the task was let go. Set before the task starts.
  HeldKeys::Forecast forecast;
  /// Whether the stream found room for that before it started the task.
  bool was_given_room = false;

  // Guarded by the scope's lock.
  bool is_settled = false;
  std::shared_ptr<JoinedTask> joined;
  std::shared_ptr<stream::SharedWork> join;
};

/// Equality delete files of one key and partition, and the tasks that need them. Their keys go into
/// one table, as the tasks ask for them. Once that does not fit it is given up, and joins serve the
/// tasks that are left. Thread-safe. It must outlive the work that it hands out, and `resources`
/// it.
class KeyScope {
 public:
  KeyScope(KeyResources& resources, std::vector<FieldPath> key);

  /// What the keys of a file are expected to take in a table.
  int64_t BytesOf(const format::ContentFile& file) const;
  HeldKeys::Forecast forecast() const;
  /// Those of the files that it has not been told of.
  std::vector<format::ContentFilePtr> NewAmong(const task::DeleteList& files);

  /// Takes in a task whose files all have sequence numbers that are ranks, and above its own.
  void AddBySequence(const std::shared_ptr<KeyClaim>& claim,
                     const std::vector<format::ContentFilePtr>& new_files);
  /// Takes in any other, unless no ranks can tell its files from those of the earlier tasks. They
  /// can where each list holds all the shorter ones.
  bool AddByList(const std::shared_ptr<KeyClaim>& claim);
  /// No more tasks will come, so keys that none of them has need not be held.
  void Close();

  /// The work that the task must wait for.
  Works Request(KeyClaim& claim);
  /// Call it once that is done. It adds to `deletes`, or else gives a work to wait for before it is
  /// called again. `file` is the task's, if it is open.
  Result<std::shared_ptr<stream::SharedWork>> Settle(KeyClaim& claim, const FileReader* file,
                                                     FileDeletes& deletes);

 private:
  struct Source : RankedFile {
    std::shared_ptr<stream::SharedWork> load;
    bool is_loaded = false;
  };

  // All but the last two need the lock.
  std::optional<size_t> PlaceOf(const format::ContentFile& file) const;
  void AddSource(const format::ContentFilePtr& file, Rank rank);
  void AddClaim(const std::shared_ptr<KeyClaim>& claim, Rank rank);
  void GiveUp();
  void Join(KeyClaim& first);
  std::shared_ptr<stream::SharedWork> Load(Source& source, const task::ScanContext& context);
  Status OnKeys(const Source& source, const expr::ExprPtr& outside, KeyArrays keys);
  void OnRead(const Source& source, int64_t count);

  KeyResources& resources_;
  const std::vector<FieldPath> key_;
  const int64_t observer_bytes_;
  std::atomic<bool> has_given_up_ = false;

  mutable std::mutex mutex_;
  std::deque<Source> sources_;
  /// Tasks mostly share their files' descriptions, and an address is far cheaper than a path.
  ankerl::unordered_dense::map<const format::ContentFile*, size_t> by_address_;
  ankerl::unordered_dense::map<std::string, size_t> by_name_;
  task::DeleteChecklist known_;
  task::DeleteChecklist loaded_;
  HeldKeys::Forecast forecast_;
  /// In the order of their coming, less some that need no join.
  std::deque<std::weak_ptr<KeyClaim>> claims_;
  size_t tasks_joined_ = 0;
  KeyRange range_;
  /// The keys to leave out of files that are loaded from now on, and whether any file was.
  expr::ExprPtr outside_ = expr::False();
  bool leaves_keys_out_ = false;
  /// Null before the first request, and once given up.
  std::shared_ptr<HeldKeys> held_;
};

}  // namespace calve::read

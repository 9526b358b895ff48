#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "read/deletes/key_scope.h"
#include "stream/stream.h"

namespace calve::read {

/// What a task needs of equality deletes. A `KeyQueue` fills it in before the task starts.
struct WantedKeys {
  /// Null where the task has no equality deletes.
  static std::shared_ptr<WantedKeys> Of(const task::ScanTask& task);

  /// With no other deletes.
  task::ScanTask task;
  bool is_claimed = false;
  Status failure;
  std::vector<std::shared_ptr<KeyClaim>> claims;
};
using WantedKeysPtr = std::shared_ptr<WantedKeys>;

/// A unit, with the keys that it will ask for. Those may be null.
struct KeyedUnit {
  stream::UnitPtr unit;
  std::vector<WantedKeysPtr> keys;
  /// How many came to the queue before it.
  int64_t turn = 0;
};

/// Stands before a stream, and tells each scope of keys which tasks will need it.
///
/// Units pass at once while the keys so far are few. After that they are held until a `Flush`, and
/// those of one partition are then let go together, so that its keys are loaded once and freed
/// after the last. Not thread-safe. `resources` must outlive it and the units.
class KeyQueue {
 public:
  KeyQueue(KeyResources& resources, bool keeps_order);

  void Add(KeyedUnit unit, stream::Stream& stream);
  /// Lets go of all that it holds. No unit with keys may follow the last flush.
  void Flush(stream::Stream& stream, bool is_last);
  size_t held() const { return held_.size(); }

 private:
  /// The scopes that follow each other for one key and partition.
  struct Lineage {
    std::shared_ptr<KeyScope> scope;
    int64_t last_flush = 0;
    // By their hashes, the files of all its scopes; what they take, and how much of it again.
    ankerl::unordered_dense::set<uint64_t> files;
    int64_t bytes = 0;
    int64_t bytes_repeated = 0;
    bool may_start_anew = true;
  };

  void Claim(WantedKeys& wanted);
  Status ClaimScope(const std::string& name, const std::shared_ptr<KeyClaim>& claim);
  void ClaimBySequence(Lineage& lineage, const std::shared_ptr<KeyClaim>& claim,
                       const std::vector<FieldPath>& key);
  bool IsBetterStartedAnew(Lineage& lineage, const task::DeleteList& all,
                           const std::vector<format::ContentFilePtr>& fresh) const;
  void ClaimHeld();
  void SortHeld();
  void ForgetScopes(bool is_last);
  bool has_many_keys() const;

  KeyResources& resources_;
  const bool keeps_order_;
  const int64_t limit_;
  std::map<std::string, Lineage> lineages_;
  /// What the keys of the scopes that it has not forgotten are expected to take.
  int64_t expected_bytes_ = 0;
  int64_t flushes_ = 0;
  int64_t added_ = 0;
  std::vector<KeyedUnit> held_;
  int64_t held_bytes_ = 0;
};

}  // namespace calve::read

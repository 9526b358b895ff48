#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "check/delete_file.h"
#include "read/window.h"

namespace calve::check {

/// Follows the scan's own loading of one set of deletes. It gives each file its outcome, so that
/// one that fails ends nothing, and learns which equality delete files match a row. Thread-safe.
class DeleteWitness final : public read::DeleteObserver {
 public:
  /// `files` has every file that is loaded, and must outlive this.
  explicit DeleteWitness(DeleteFiles& files) : files_(files) {}
  DeleteWitness(const DeleteWitness&) = delete;
  DeleteWitness& operator=(const DeleteWitness&) = delete;
  /// Marks the files that matched. That waits until now so that a row costs the same however many
  /// files hold its key.
  ~DeleteWitness() override;

  stream::UnitPtr Wrap(const format::ContentFile& file, stream::UnitPtr load) override;
  void OnKeys(const format::ContentFile& file, read::EqualityTable::Keys keys,
              int64_t sequence_number) override;
  void OnRead(const format::ContentFile& file, int64_t count) override;
  int64_t bytes() const override;

  /// The set's table deleted the rows that are clear in `keep`.
  void OnApplied(read::EqualityTable::Keys keys, int64_t data_sequence_number,
                 const read::RowFlags& keep);

 private:
  /// Hashes stand for keys: two that collide can only cost a piece of advice.
  struct Keys {
    int64_t sequence_number = 0;
    std::vector<uint64_t> hashes;
  };

  DeleteFiles& files_;
  mutable std::mutex mutex_;
  std::unordered_map<DeleteFile*, Keys> keys_;
  int64_t key_count_ = 0;
  /// For each key that deleted a row, the sequence number of the oldest such row.
  ankerl::unordered_dense::map<uint64_t, int64_t> oldest_rows_;
};

}  // namespace calve::check

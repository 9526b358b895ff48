#pragma once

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

  stream::UnitPtr Wrap(const format::ContentFile& file, stream::UnitPtr load,
                       std::function<void()> on_loaded) override;
  stream::UnitPtr WrapData(stream::UnitPtr read, std::function<void(Status)> on_failure) override;
  void OnKeys(const format::ContentFile& file, read::KeyArrays keys, read::Rank rank) override;
  void OnMatch(const format::ContentFile& file) override { files_.Find(file).matched = true; }
  void OnRead(const format::ContentFile& file, int64_t count) override;
  /// A hash, and an entry among the oldest rows.
  int64_t bytes_per_key() const override { return sizeof(uint64_t) + read::KeyMap::kBytesPerKey; }

  /// The table deleted the rows that are clear in `keep`.
  void OnApplied(read::KeyArrays keys, read::Rank data_rank, const read::RowFlags& keep);

 private:
  /// Hashes stand for keys: two that collide can only cost a piece of advice.
  struct Keys {
    read::Rank rank = 0;
    std::vector<uint64_t> hashes;
  };

  DeleteFiles& files_;
  std::mutex mutex_;
  std::unordered_map<DeleteFile*, Keys> keys_;
  /// For each key that deleted a row, the rank of the oldest such row, turned upside down.
  read::KeyMap oldest_rows_;
};

}  // namespace calve::check

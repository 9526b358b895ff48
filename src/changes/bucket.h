#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "changes/record.h"
#include "io/spill_file.h"
#include "runtime/memory.h"

namespace calve::changes {

/// What becomes of a record that meets those before it. One that is not kept is *settled*: nothing
/// that comes later can change it, and it goes back to the caller.
enum class Rule : uint8_t {
  /// Equal rows add up their counts.
  kNet,
  /// The same, for single rows where all that are still to come have the same sign: one that
  /// cancels nothing is settled.
  kCancel,
  /// The first row of each key and sign is kept. A later one is settled, and is that one's rival.
  kPair,
};

/// Where some buckets keep their records. Cheap to copy; every part is thread-safe.
struct Storage {
  /// The same file and account, with an allowance of its own.
  Storage Allowing(int64_t bytes, bool spills = true) const;

  std::shared_ptr<io::SpillFile> file;
  /// The execution's.
  std::shared_ptr<runtime::MemoryAccount> memory;
  /// Counts the same bytes again. The bucket that takes it past its limit spills, if it may.
  std::shared_ptr<runtime::MemoryAccount> allowance;
  bool may_spill = true;
};

/// The records whose hashes start with the same bits: a hash table until it spills, and from then
/// on a log on disk, which keeps everything. Not thread-safe.
class Bucket {
 public:
  Bucket(Storage storage, int hash_bits);

  /// Sets `settled[i]` for each `i` of `picks` whose record is. Copies those that it keeps.
  Status Enter(std::span<Record* const> records, std::span<const uint32_t> picks, Rule rule,
               std::span<uint8_t> settled);
  /// No more will be entered.
  Status Seal();

  /// How many bits its hashes share.
  int hash_bits() const { return hash_bits_; }
  bool is_empty() const { return count_ == 0; }
  bool is_spilled() const { return is_spilled_; }
  /// Whether more bits would tell any of its records apart.
  bool has_several_hashes() const { return has_several_hashes_; }
  /// The most that its records would take as a hash table.
  int64_t bytes_to_load() const;

  /// The next few records that were kept, valid until the next call; none at the end.
  Result<std::vector<Record*>> Next();
  /// Under `kPair`, and only in a hash table: the record of this key with the other sign, or null.
  const Record* Opposite(const Record& record) const;

 private:
  struct Slot {
    uint64_t hash = 0;
    Record* record = nullptr;
  };
  struct Chunk {
    std::unique_ptr<arrow::Buffer> buffer;
    size_t used = 0;
  };

  template <typename Matches>
  size_t Find(uint64_t hash, const Matches& matches) const;
  void Prefetch(std::span<Record* const> records, std::span<const uint32_t> picks) const;
  Result<bool> EnterInTable(const Record& record, Rule rule);
  Result<Record*> Append(const Record& record);
  void GrowTable();
  Status Spill();
  Status WriteChunks();
  void Recount();

  const Storage storage_;
  const int hash_bits_;
  const size_t chunk_size_;
  runtime::Reservation memory_;
  runtime::Reservation allowed_;

  std::vector<Slot> slots_;
  std::vector<Chunk> chunks_;
  int64_t chunk_bytes_ = 0;
  size_t chunks_given_ = 0;
  std::deque<io::SpillFile::Extent> extents_;
  bool is_spilled_ = false;

  // Of every record that was kept.
  int64_t count_ = 0;
  int64_t record_bytes_ = 0;
  uint64_t last_hash_ = 0;
  bool has_several_hashes_ = false;
};

}  // namespace calve::changes

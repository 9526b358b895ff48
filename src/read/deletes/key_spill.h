#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "io/spill_file.h"
#include "read/deletes/key_rows.h"
#include "runtime/memory.h"

namespace calve::read {

/// Keys on disk, each with a number, in buckets by the low bits of their hashes. Any threads may
/// `Add` until `Finish`, and any may read after it.
class KeySpill {
 public:
  struct Entry {
    Key key;
    uint64_t number = 0;
  };

  struct Shape {
    /// A power of two.
    size_t buckets = 1;
    /// What a bucket gathers before it writes.
    int64_t page_bytes = 0;
    /// How many of a number's low bytes are kept.
    size_t number_bytes = sizeof(uint64_t);
  };

  KeySpill(const std::string& directory, Shape shape,
           std::shared_ptr<runtime::MemoryAccount> memory);

  /// Adds the rows that are set in `keep`, or all if that is empty. Each has `base` for its number,
  /// plus its own of `offsets` unless that is null.
  Status Add(KeyRows& rows, std::span<const uint8_t> keep, uint64_t base, const int64_t* offsets);
  /// Writes what is left, and gives back the memory.
  Status Finish();

  int64_t bytes() const { return file_.size(); }
  int64_t entries(size_t bucket) const { return buckets_[bucket].entries; }
  size_t pages(size_t bucket) const { return buckets_[bucket].pages.size(); }

  /// One page at a time, in memory that it uses again. For one thread.
  class Cursor {
   public:
    /// Valid until the next call.
    Result<std::span<const Entry>> Read(const KeySpill& spill, size_t bucket, size_t page);

   private:
    std::vector<uint8_t> bytes_;
    std::vector<Entry> entries_;
  };

 private:
  struct Bucket {
    std::mutex mutex;
    std::unique_ptr<arrow::ResizableBuffer> page;
    int64_t used = 0;
    int64_t entries = 0;
    std::vector<io::SpillFile::Extent> pages;
  };

  Status WritePage(Bucket& bucket);
  Status MakeRoom(Bucket& bucket, int64_t bytes);

  const Shape shape_;
  io::SpillFile file_;
  std::vector<Bucket> buckets_;
  runtime::Reservation memory_;
};

}  // namespace calve::read

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/byte_cache.h"
#include "runtime/memory.h"

namespace calve::runtime {

/// Parts of immutable files, kept from one execution to the next within a quarter of the memory
/// budget, against which they count. Thread-safe.
class RangeCache {
 public:
  struct Entry {
    std::shared_ptr<arrow::Buffer> data;
    int64_t offset = 0;
    int64_t object_size = 0;
    Reservation memory;

    int64_t bytes() const { return memory.bytes(); }
  };

  explicit RangeCache(std::shared_ptr<MemoryBudget> budget);

  /// Null where there is none.
  std::shared_ptr<const Entry> Find(const std::string& key);
  /// `bytes_held` is the size of the memory that `entry.data` keeps alive.
  void Put(const std::string& key, Entry entry, int64_t bytes_held);

 private:
  const std::shared_ptr<MemoryAccount> account_;
  const int64_t capacity_;
  std::mutex mutex_;
  ByteCache<Entry> entries_;
};

}  // namespace calve::runtime

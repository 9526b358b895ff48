#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/status.h"
#include "runtime/memory.h"

namespace calve::read::parquet_format {

/// Counts a row group's outsized pages against the memory budget. A page is decompressed whole, and
/// each column holds one, so a small file can ask for any amount. Not thread-safe.
class LargePages {
 public:
  /// Writers aim for a megabyte or two, and pass it only with very long values.
  static constexpr int64_t kLeastSize = 4 << 20;

  explicit LargePages(std::shared_ptr<runtime::MemoryAccount> account)
      : most_(std::max(account->limit(), kAlwaysAllowed)), memory_(std::move(account), 0) {}

  Status Add(int64_t bytes) {
    const int64_t total = memory_.bytes() + bytes;
    if (total > most_) {
      return Status::OutOfMemory("the pages that this row group needs at once inflate to at least ",
                                 total, " bytes, more than the limit of ", most_,
                                 "; select fewer columns, or raise the memory limit above that");
    }
    memory_.Resize(total);
    return Status::OK();
  }
  void Clear() { memory_.Resize(0); }

 private:
  // The largest page that the format allows.
  static constexpr int64_t kAlwaysAllowed = int64_t{2} << 30;

  const int64_t most_;
  runtime::Reservation memory_;
};

}  // namespace calve::read::parquet_format

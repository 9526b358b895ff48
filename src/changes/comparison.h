#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "changes/ledger.h"
#include "changes/row_encoder.h"
#include "read/file_format.h"
#include "runtime/sieve.h"
#include "stream/unit.h"

namespace calve::changes {

/// +1 for rows of the `to` snapshot, and -1 for those of `from`.
using Sign = int;

struct ComparisonOptions {
  /// For rows that are held; what does not fit is spilled. The units, which run when nothing is
  /// fetched any more, take up to twice as much again to read that back.
  int64_t memory = 0;
  std::string spill_directory;
  /// About how many rows `Hold` will get.
  int64_t expected_rows = 0;
  /// How many of the units may run at once.
  int threads = 1;
  /// For the units' batches.
  read::BatchLimits batch;
};

/// Subtracts two multisets of rows, and pairs what is left by key. The steps come in the order of
/// the functions, each ended before the next begins. `Hold` and `Pass` are thread-safe.
///
/// The shape must outlive it, and it its units, whose items are batches of the output.
class Comparison {
 public:
  Comparison(const RowShape& shape, const ComparisonOptions& options,
             const std::shared_ptr<runtime::MemoryAccount>& memory);

  /// Keeps rows for those to come. A column beyond the compared ones is true where a row has the
  /// other sign.
  Status Hold(const arrow::RecordBatch& batch, Sign sign);
  /// Holds rows against those that were kept, and gives the ones whose fate is known, or null.
  /// Every call has the same sign.
  Result<BatchPtr> Pass(const arrow::RecordBatch& batch, Sign sign);
  /// Call it with `kNet`, for units that read out the rows that did not cancel: to the output, or
  /// with a key mostly to be paired. Then with `kPair`, for those.
  Result<std::vector<stream::UnitPtr>> DrainUnits(Rule rule);

 private:
  class DrainUnit;

  bool has_key() const { return !shape_.key.empty(); }
  Status PassSome(RowEncoder& encoder, std::vector<uint32_t> rows, Sign sign,
                  std::span<uint8_t> is_given);
  Result<std::vector<uint8_t>> Pair(std::span<Record* const> records);

  const RowShape& shape_;
  const ComparisonOptions options_;
  const int64_t netting_memory_;
  const Storage storage_;
  /// Of the held rows' keys, or without a key of the rows. A row that fails it meets none of them.
  std::optional<runtime::Sieve> sieve_;
  Ledger netting_;
  Ledger pairing_;
  std::atomic<bool> holds_rows_ = false;
};

}  // namespace calve::changes

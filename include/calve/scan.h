#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "calve/options.h"
#include "calve/reader.h"

namespace calve {

namespace scan {
struct ScanState;
}

/// Chosen rows and columns of one snapshot. Made by `Table::NewScan`.
///
/// Immutable, cheap to copy and thread-safe: it can be read again, or twice at once. It may
/// outlive its table, and its readers may outlive it.
class Scan {
 public:
  const std::shared_ptr<arrow::Schema>& schema() const;
  /// Unset for a table that was never written to.
  std::optional<int64_t> snapshot_id() const;

  arrow::Result<std::shared_ptr<Reader>> Read(const ReadOptions& options = {}) const;
  /// Opens only the files that a delete or the filter may touch, and those whose count is in doubt:
  /// it is 0 or -1, differs from the first column's value count, or does not add up to the totals
  /// of the manifest list and the snapshot; or a file that was opened proved miscounted. With no
  /// filter and no deletes, 100 files or more are counted from the manifest list alone, if that
  /// adds up.
  arrow::Result<int64_t> Count(const ReadOptions& options = {}) const;

  /// For calve's own use.
  explicit Scan(std::shared_ptr<const scan::ScanState> state) : state_(std::move(state)) {}
  const scan::ScanState& state() const { return *state_; }

 private:
  std::shared_ptr<const scan::ScanState> state_;
};

}  // namespace calve

#pragma once

#include <arrow/result.h>

#include <memory>
#include <string>
#include <vector>

#include "calve/options.h"
#include "calve/reader.h"
#include "calve/scan.h"

// Every function here is thread-safe, checks its arguments, and reads nothing until its reader is
// asked to. The reader may outlive them.
namespace calve {

/// NaN is greater than every number, -0.0 equals 0.0, and strings are ordered by their bytes. A
/// plain value; later releases may add members, so set them by name.
struct SortKey {
  /// Spelled as in `ScanOptions::columns`, among which it need not be. It may be a field of a
  /// struct, and of any type but a nested one, a variant, a geometry, a geography or unknown.
  std::string column;
  bool descending = false;
  bool nulls_first = false;
};

/// The rows of a scan that come first in this order, sorted: as many as its limit, which it must
/// have. Rows that tie keep the order of manifest, entry and row.
///
/// It opens only the files whose bounds could hold such a row, and fetches the other columns for
/// these rows alone. They are all held in memory at once, outside the memory limit.
arrow::Result<std::shared_ptr<Reader>> ReadTop(const Scan& scan, const std::vector<SortKey>& order,
                                               const ReadOptions& options = {});

/// For an engine that finds the first rows itself: `Scan::Read`, unsorted, with the files in the
/// order of their bounds. `Reader::Narrow` on these columns then leaves later files unopened.
arrow::Result<std::shared_ptr<Reader>> ReadBestFilesFirst(const Scan& scan,
                                                          const std::vector<SortKey>& order,
                                                          const ReadOptions& options = {});

}  // namespace calve

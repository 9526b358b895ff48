#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "read/deletes/delete_files.h"
#include "read/deletes/key_rows.h"

// Units that read the keys of one file. They only wait and are done, so they can be shared work.
namespace calve::read {

/// The parts of the key that these equality ids make, in a fixed order. An id may be a dropped
/// column's, and a struct stands for itself and all the fields inside it.
Result<std::vector<FieldPath>> EqualityKey(const task::ScanContext& context,
                                           std::vector<int32_t> equality_ids);

/// Where a file's keys go.
struct KeySink {
  std::function<Status(KeyArrays)> on_keys;
  /// May be null. Once it says so, a unit that spreads ends early, and `on_end` is not called.
  std::function<bool()> is_closed;
  /// May be null.
  OnDeletesRead on_end;
  /// Whether row groups and slices are read side by side, each as a work of its own. `on_keys` is
  /// then called from many threads at once.
  bool spreads = true;
};

/// Reads an equality delete file. `context` gives the name mapping.
stream::UnitPtr ReadKeys(const format::ContentFilePtr& file, const std::vector<FieldPath>& key,
                         const task::ScanContext& context, const OpenDeleteFile& open,
                         KeySink sink);

/// Reads the keys of the rows that pass a task's filter, whatever deletes them. After the key's
/// parts comes one more array, with the rows' positions.
stream::UnitPtr ReadRowKeys(task::ScanTask task, std::vector<FieldPath> key,
                            const OpenDeleteFile& open, KeySink sink);

/// `unit`, until `is_closed` says so.
stream::UnitPtr UntilClosed(stream::UnitPtr unit, std::function<bool()> is_closed);

}  // namespace calve::read

#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "format/content_file.h"
#include "format/manifest_file.h"
#include "read/columns/field_path.h"
#include "read/deletes/deleted_rows.h"
#include "read/deletes/equality_table.h"
#include "read/deletes/position_set.h"
#include "runtime/recorder.h"
#include "stream/unit.h"

namespace calve::read {

/// Sees what is loaded for one set of positions, one table of keys or one join, and lives as long
/// as that. Called from any thread.
class DeleteObserver {
 public:
  virtual ~DeleteObserver() = default;

  /// The unit to run in place of `load`. If it ends without having run that to its end, what was
  /// loaded must not be used for a data file that `file` applies to. Else it calls
  /// `on_loaded` last, and only from then on may a task pass it by.
  virtual stream::UnitPtr Wrap(const format::ContentFile& file, stream::UnitPtr load,
                               std::function<void()> on_loaded) = 0;
  /// The unit to run in place of one that reads a data file's keys for a join. It may hand a
  /// failure to `on_failure` and end well.
  virtual stream::UnitPtr WrapData(stream::UnitPtr read,
                                   std::function<void(Status)> on_failure) = 0;
  /// Some keys of a file, as they enter a table.
  virtual void OnKeys(const format::ContentFile& file, KeyArrays keys, Rank rank) = 0;
  /// A join has found a row that a key of this file deletes.
  virtual void OnMatch(const format::ContentFile& file) = 0;
  /// All of a file has been read, and it held so many deletes.
  virtual void OnRead(const format::ContentFile& file, int64_t count) = 0;
  /// What it holds for each key that it is shown.
  virtual int64_t bytes_per_key() const = 0;
};

using MakeDeleteObserver = std::function<std::unique_ptr<DeleteObserver>()>;
using Works = std::vector<std::shared_ptr<stream::SharedWork>>;

/// All of a file has been read, and it held so many deletes. `observer` may be null.
inline void NoteRead(const format::ContentFile& file, int64_t count, runtime::Recorder& recorder,
                     DeleteObserver* observer) {
  recorder.Update([&](Metrics& metrics) {
    ++metrics.delete_files_loaded;
    format::AddRecorded(metrics.delete_bytes_loaded, file.content_size.value_or(file.file_size));
  });
  if (observer != nullptr) observer->OnRead(file, count);
}

/// The loaded deletes of one data file. It keeps them in memory while it lives. Thread-safe.
struct FileDeletes {
  struct ByPosition {
    std::shared_ptr<const PositionSet> positions;
    bool is_vector = false;
  };

  /// Has a table, or else the rows that a join has found.
  struct ByKey {
    std::shared_ptr<const EqualityTable> table;
    std::shared_ptr<const DeletedRows> rows;
    /// The columns to read for it: with a table, the parts of its keys.
    std::vector<FieldPath> fields;
    /// What to `Apply` the table with.
    Rank data_rank = 0;
    /// The table's, if it has one.
    DeleteObserver* observer = nullptr;
  };

  /// The parts of all its keys.
  std::vector<FieldPath> KeyFields() const {
    std::vector<FieldPath> fields;
    for (const ByKey& one : by_key)
      fields.insert(fields.end(), one.fields.begin(), one.fields.end());
    return fields;
  }
  bool needs_positions() const {
    return !by_position.empty() ||
           std::ranges::any_of(by_key, [](const ByKey& one) { return !one.table; });
  }

  std::vector<ByPosition> by_position;
  std::vector<ByKey> by_key;
};

}  // namespace calve::read

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "format/content_file.h"
#include "read/columns/field_path.h"
#include "read/deletes/equality_table.h"
#include "read/deletes/position_set.h"
#include "stream/unit.h"

namespace calve::read {

/// Sees what is loaded into one `DeleteSet`, and lives as long as that. Called from any thread.
class DeleteObserver {
 public:
  virtual ~DeleteObserver() = default;

  /// The unit to run in place of `load`. If it ends without having run that to its end, the set
  /// must not be used for a data file that `file` applies to.
  virtual stream::UnitPtr Wrap(const format::ContentFile& file, stream::UnitPtr load) = 0;
  /// Some keys of a file, as they enter the set's table.
  virtual void OnKeys(const format::ContentFile& file, EqualityTable::Keys keys,
                      int64_t sequence_number) = 0;
  /// All of a file has been read, and it held so many deletes.
  virtual void OnRead(const format::ContentFile& file, int64_t count) = 0;
  /// Counted with the set's own.
  virtual int64_t bytes() const = 0;
};

using MakeDeleteObserver = std::function<std::unique_ptr<DeleteObserver>()>;

/// The loaded deletes of one data file. It keeps them in memory while it lives. Thread-safe.
struct FileDeletes {
  struct ByPosition {
    std::shared_ptr<const PositionSet> positions;
    bool is_vector = false;
  };

  struct ByKey {
    std::shared_ptr<const EqualityTable> table;
    /// The parts of its keys.
    std::vector<FieldPath> fields;
    /// What to `Apply` it with.
    int64_t data_sequence_number = 0;
    /// That of the table's set, if it has one.
    DeleteObserver* observer = nullptr;
  };

  /// The parts of all its keys.
  std::vector<FieldPath> KeyFields() const {
    std::vector<FieldPath> fields;
    for (const ByKey& one : by_key)
      fields.insert(fields.end(), one.fields.begin(), one.fields.end());
    return fields;
  }

  std::vector<ByPosition> by_position;
  std::vector<ByKey> by_key;
};

}  // namespace calve::read

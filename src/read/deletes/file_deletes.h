#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "read/columns/field_path.h"
#include "read/deletes/delete_observer.h"
#include "read/deletes/equality_table.h"
#include "read/deletes/position_set.h"

namespace calve::read {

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

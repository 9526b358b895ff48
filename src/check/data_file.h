#pragma once

#include <cstdint>
#include <optional>

#include "check/listing.h"
#include "read/task_units.h"

namespace calve::check {

/// What became of one data file.
struct Examined {
  ListedFile listed;
  Outcome outcome;
  /// Unset where the file or one of its deletes has a fault.
  std::optional<int64_t> live_rows;
  std::vector<WrongBounds> wrong_bounds;
};

/// A unit that gives exactly one item, an `Examined`. It reads the footer, and the key columns
/// where equality deletes apply, or in a deep check all. With no data file, it only reads the one
/// delete file. The references must outlive it, and `units` must have its deletes followed by
/// `DeleteWitness`es. `context` has no columns.
Result<read::KeyedUnit> Examine(const Subject& subject, read::TaskUnits& units,
                                const DeleteFiles& deletes, ListedFile listed,
                                task::ScanContextPtr context);

}  // namespace calve::check

#pragma once

#include <cstdint>
#include <optional>

#include "check/listing.h"
#include "check/loaded_deletes.h"

namespace calve::check {

/// What became of one data file.
struct Examined {
  ListedFile listed;
  Outcome outcome;
  /// Unset where the file or one of its deletes has a fault.
  std::optional<int64_t> live_rows;
};

/// A unit that gives exactly one item, an `Examined`. It reads the footer, and the key columns
/// where equality deletes apply. With no data file, it only reads the deletes. The references must
/// outlive it.
stream::UnitPtr Examine(const Subject& subject, LoadedDeletes& loader, ListedFile listed);

}  // namespace calve::check

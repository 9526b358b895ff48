#pragma once

#include <vector>

#include "check/data_file.h"

// What a deep check reads that no scan of the snapshot would.
namespace calve::check {

/// The columns of `chosen`, with the fields that only the table's other schemas have, as optional.
std::vector<format::Field> EveryColumn(const format::TableMetadata& table,
                                       const format::Schema& chosen);

/// A unit that decodes the deleted rows which a delete file may hold beside its keys or positions.
/// A failure becomes the file's outcome. It gives exactly one item, an `Examined` with no data
/// file. `deletes` must outlive it.
stream::UnitPtr DecodeOtherColumns(const Subject& subject, DeleteFile& deletes);

}  // namespace calve::check

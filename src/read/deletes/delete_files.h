#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/columns/arrays.h"
#include "read/columns/field_path.h"
#include "read/deletes/position_set.h"
#include "read/deletes/vector_blocks.h"
#include "stream/unit.h"
#include "task/scan_task.h"

// Units that each read one file of positions. They only wait and are done, so they can be shared
// work.
namespace calve::read {

/// Makes a unit whose items are `arrow::RecordBatch`es of these columns, in their storage types.
/// The fields in `required_ids` must be in the file. With `compact`, strings may be dictionaries.
using OpenDeleteFile =
    std::function<stream::UnitPtr(task::ScanTask task, std::vector<format::Field> columns,
                                  std::vector<int32_t> required_ids, bool compact)>;

/// By `io::PlaceOf` the data file.
using PositionsByPath = std::unordered_map<std::string, PositionSet>;

int64_t BytesOf(const PositionsByPath& by_path);

/// Called once a whole file is read, with how many deletes it held.
using OnDeletesRead = std::function<Status(int64_t count)>;

/// Fails where the manifest does not say where in its file a deletion vector lies.
Status CheckVectorIsPlaced(const format::ContentFile& vector);

/// Reads a position delete file or a deletion vector. `blocks` and `into` must outlive the unit's
/// steps. `context` gives the relocations.
stream::UnitPtr ReadPositions(const format::ContentFilePtr& file,
                              const task::ScanContextPtr& context, const OpenDeleteFile& open,
                              VectorBlocks& blocks, PositionsByPath& into, OnDeletesRead on_end);

}  // namespace calve::read

#pragma once

#include <memory>

#include "read/file_format.h"

// The readers of the file formats, each in a folder of its own.
namespace calve::read {

/// libparquet parses the schema, offset indexes and bloom filters. calve decodes the pages, so that
/// rows can be skipped and selected before they are turned into Arrow.
std::unique_ptr<FileReader> MakeParquetReader(const stream::Execution& execution);

/// Reads an Avro data or delete file. Its row groups are runs of blocks.
///
/// Rows have their true positions wherever the task has a use for them: it has position deletes, or
/// selects or tests `_pos` or `_row_id`. Such a task is one run, which also fetches the blocks
/// before its range. Any other is cut into runs that are read in parallel and each count from zero.
std::unique_ptr<FileReader> MakeAvroReader();

}  // namespace calve::read

/// The entry of the ORC module; the caller owns the reader. It reads through liborc itself: Arrow's
/// adapter would wrap timestamps past 2262, and shows no statistics.
extern "C" calve::read::FileReader* calve_make_orc_reader(
    const calve::stream::Execution& execution);

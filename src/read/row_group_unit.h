#pragma once

#include <memory>

#include "read/open_file.h"

namespace calve::read {

/// The unit that fetches one row group and gives its selected rows as `arrow::RecordBatch`es.
/// `filter` is what the row group's statistics leave of the file's. Its rows after `most_rows` are
/// not needed. A large one yields its slices, and then a unit for the rest of them.
stream::UnitPtr MakeRowGroupUnit(std::shared_ptr<OpenFile> file, stream::FileBytes bytes,
                                 std::unique_ptr<RowGroupReader> reader, expr::ExprPtr filter,
                                 int64_t most_rows);

}  // namespace calve::read

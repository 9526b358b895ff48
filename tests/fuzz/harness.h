#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string>
#include <string_view>

#include "base/json.h"
#include "inspect/tables.h"
#include "plan/planner.h"

// What the targets share. For one thread.
namespace calve::fuzz {

/// Throws unless the promise is kept.
void Require(bool is_kept, std::string_view promise);

/// An input in the layout `kJsonThenFile`, whose bytes must outlive it.
struct Case {
  static Result<Case> Parse(std::string_view input);

  JsonDocument head;
  std::string_view file;
};

/// Its store holds these files and no others.
stream::Execution ExecutionOver(std::map<std::string, std::string> files);

/// What `Table::NewScan` makes.
Result<plan::PlanRequest> RequestFor(const format::TableMetadataPtr& table,
                                     const ScanOptions& options);

/// Reads a metadata table to its end or its first failure, and checks its arrays.
void CheckTable(const Result<inspect::Source>& source);

/// The first few thousand rows of a task without deletes, from these bytes, with checked arrays.
Result<arrow::RecordBatchVector> ReadRows(const task::ScanTask& task, std::string_view file,
                                          const ReadOptions& options = {});

/// An Avro file that has none of any table's columns.
std::string BlankFile(int64_t rows);

/// Reads the task from a `BlankFile`, which leaves its defaults and partition to give every value.
Status CheckConstants(task::ScanTask task);

/// Reads `file` whole and then through the "filter" of `head`, by its "schema". Both must give the
/// same values at a position, unless "prune" lets the file's own statistics and indexes mislead.
Status CheckDataFile(Json head, format::FileFormat format, std::string_view file);

}  // namespace calve::fuzz

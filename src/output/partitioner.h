#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "output/rows.h"

namespace calve::output {

/// Sorts rows into Hive-style folders. Immutable, so thread-safe.
class Partitioner {
 public:
  /// With no names, all rows go to one place. A name that will not do is a KeyError or a TypeError.
  static Result<Partitioner> Make(const std::shared_ptr<arrow::Schema>& schema,
                                  const std::vector<std::string>& names);

  /// The columns that no folder names.
  const std::shared_ptr<arrow::Schema>& file_schema() const { return file_schema_; }

  /// Each part keeps the order of its rows, and has the file's schema. May throw.
  Result<SortedBatch> Sort(const std::shared_ptr<arrow::RecordBatch>& batch) const;

 private:
  std::vector<int> key_columns_;
  std::vector<int> file_columns_;
  /// `name=` for each key.
  std::vector<std::string> prefixes_;
  std::shared_ptr<arrow::Schema> file_schema_;
};

}  // namespace calve::output

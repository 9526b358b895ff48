#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "scan/top/leaders.h"
#include "scan/top/pass.h"

namespace calve::scan::top {

/// The rows that a search has found, with the columns of the run's context. For one thread.
class Winners {
 public:
  /// `rows` are sorted, and lie in `tasks`. Blocks.
  static Result<Winners> Fetch(const Run& run, const std::vector<task::ScanTask>& tasks,
                               const SortOrder& order, const std::vector<Candidate>& rows);

  /// The next of them, in order; null at the end.
  Result<std::shared_ptr<arrow::RecordBatch>> Next();

 private:
  struct Place {
    size_t part = 0;
    int64_t row = 0;
  };

  Status CopyKeys(const std::vector<size_t>& keys, const SortOrder& order,
                  const std::vector<Candidate>& rows);
  Status ReadFiles(const Run& run, const std::vector<task::ScanTask>& tasks,
                   const std::vector<Candidate>& rows);

  std::shared_ptr<arrow::Schema> schema_;
  arrow::RecordBatchVector parts_;
  // Where in those each row is, by its rank.
  std::vector<Place> places_;
  size_t given_ = 0;
  size_t batch_rows_ = 0;
};

}  // namespace calve::scan::top

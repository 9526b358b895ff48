#pragma once

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "output/formatter.h"
#include "output/quick_column.h"

namespace calve::output {

/// The cells of one batch after another, for whatever makes text of them. Not thread-safe.
class BatchCells {
 public:
  /// Refuses, by name, a type that has no text.
  static Result<BatchCells> Make(std::shared_ptr<arrow::Schema> schema) {
    ARROW_ASSIGN_OR_RAISE(auto formatters, MakeFormatters(*schema));
    return BatchCells(std::move(schema), std::move(formatters));
  }

  /// The batch must outlive the use of its cells.
  void Show(const arrow::RecordBatch& batch) {
    arrays_.clear();
    quick_.clear();
    for (const auto& data : batch.column_data()) quick_.emplace_back(arrays_.emplace_back(*data));
  }

  size_t columns() const { return columns_; }
  const Formatter& formatter(size_t column) const { return formatters_[column]; }
  const QuickColumn& quick(size_t column) const { return quick_[column]; }
  Cell At(size_t column, int64_t row) const {
    return Cell::At(formatters_[column], arrays_[column], row);
  }

  /// `failure`, with the column's name.
  Status InColumn(size_t column, const Status& failure) const {
    return failure.WithMessage("column ", schema_->fields()[column]->name(), ": ",
                               failure.message());
  }

 private:
  BatchCells(std::shared_ptr<arrow::Schema> schema, std::vector<Formatter> formatters)
      : schema_(std::move(schema)),
        formatters_(std::move(formatters)),
        columns_(formatters_.size()) {}

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Formatter> formatters_;
  size_t columns_;
  std::vector<arrow::ArraySpan> arrays_;
  std::vector<QuickColumn> quick_;
};

}  // namespace calve::output

#pragma once

#include <arrow/record_batch.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "cli/arguments.h"

namespace calve::cli {

/// Gives no more than `count` rows, and notes whether there were more. Not thread-safe.
class FirstRows final : public arrow::RecordBatchReader {
 public:
  FirstRows(std::shared_ptr<arrow::RecordBatchReader> rows, int64_t count)
      : rows_(std::move(rows)), left_(count) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    ARROW_RETURN_NOT_OK(rows_->ReadNext(batch));
    if (*batch == nullptr) return Status::OK();
    if ((*batch)->num_rows() > left_) {
      *batch = (*batch)->Slice(0, left_);
      has_more_ = true;
    }
    left_ -= (*batch)->num_rows();
    return Status::OK();
  }

  bool has_more() const { return has_more_; }

 private:
  std::shared_ptr<arrow::RecordBatchReader> rows_;
  int64_t left_;
  bool has_more_ = false;
};

}  // namespace calve::cli

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "expr/expr.h"
#include "read/file_plan.h"
#include "read/row_selector.h"

namespace calve::read {

/// Told of each file whose footer or header has been read. Called from any thread.
using OnOpen = std::function<void(const format::ContentFile& described, const FileReader& file)>;

/// The filter that a consumer tightens while a scan runs. It only prunes. Thread-safe.
class Narrowing {
 public:
  void Set(expr::ExprPtr filter) {
    const std::lock_guard lock(mutex_);
    filter_ = std::move(filter);
  }
  /// Null until the first `Set`.
  expr::ExprPtr Get() const {
    const std::lock_guard lock(mutex_);
    return filter_;
  }

 private:
  mutable std::mutex mutex_;
  expr::ExprPtr filter_;
};

/// What the files of one execution are read with. Thread-safe.
struct ReadSettings {
  /// Notes how many rows a whole file turned out to have.
  void NoteRows(const format::ContentFile& file, int64_t rows) {
    if (file.record_count > 0 && file.record_count != rows) has_seen_miscount = true;
  }

  const stream::Execution execution;
  const BatchLimits limits;
  /// Null for reading delete files, which have no deletes themselves.
  const std::unique_ptr<DeleteLoader> deletes;
  /// May be null.
  const OnOpen on_open;
  Narrowing narrowing;
  /// Whether a file has had another number of rows than its manifest records.
  std::atomic<bool> has_seen_miscount = false;
  std::atomic<int64_t> files_started = 0;
};

/// What the row groups of one task share once its file is open. Thread-safe.
struct OpenFile {
  /// What a row group's statistics leave of a filter.
  expr::ExprPtr LeftFor(const RowGroupReader& group, const expr::ExprPtr& filter) const;
  /// For a file with no footer, whose rows are known only once all of its groups have ended.
  void CountGroup(int64_t rows);

  std::shared_ptr<ReadSettings> settings;
  task::ScanTask task;
  std::shared_ptr<const OutputColumns> output;
  std::shared_ptr<RowSelector> selector;
  /// In this order, since a plan points into its reader's schema.
  std::unique_ptr<FileReader> reader;
  std::unique_ptr<FilePlan> plan;
  BatchLimits limits;
  bool keeps_few = false;
  std::atomic<int64_t> groups_to_count = 0;
  std::atomic<int64_t> rows_counted = 0;
};

}  // namespace calve::read

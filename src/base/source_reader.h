#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "calve/reader.h"

namespace calve {

/// The work behind a `Reader`. Destroying it stops the work, and returns its memory.
///
/// All but `Next` may be called from any thread at any time, and must not block.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Null at the end. May block, and may throw. One that `serves_many` sets the batch's `number`.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& number) = 0;
  /// Whether threads may call `Next` at once. If not, no call follows the end or a failure.
  virtual bool serves_many() const { return false; }
  /// Makes a blocked or later `Next` fail soon.
  virtual void Cancel() = 0;
  /// Rows that are no longer needed may always still come.
  virtual Status Narrow(const Expression& /*filter*/) { return Status::OK(); }
  /// The reader adds the rows, the batches and the elapsed times.
  virtual Metrics metrics() const = 0;
};

/// The life cycle that `Reader` promises. It lets go of its source as soon as the stream ends.
class SourceReader final : public Reader {
 public:
  SourceReader(std::shared_ptr<arrow::Schema> schema, std::shared_ptr<BatchSource> source)
      : schema_(std::move(schema)),
        serves_many_(source->serves_many()),
        source_(std::move(source)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Result<NumberedBatch> NextNumbered() override {
    const auto turn = serves_many_ ? std::unique_lock<std::mutex>() : std::unique_lock(turn_);
    const std::shared_ptr<BatchSource> source = Start();
    NumberedBatch next;
    const Status status =
        source ? Guarded([&] { return source->Next(next.number); }).Value(&next.batch) : Status();
    if (!next.batch) {
      ARROW_RETURN_NOT_OK(End(status));
      return next;
    }
    const std::scoped_lock lock(mutex_);
    if (!serves_many_) next.number = batches_;
    if (batches_++ == 0) time_to_first_batch_ = Elapsed();
    rows_ += next.batch->num_rows();
    return next;
  }

  Status Close() override {
    static_cast<void>(End(Status::Invalid("the reader is closed")));
    // A caller that has the turn still holds the source.
    const std::scoped_lock turn(turn_);
    return Status::OK();
  }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    if (outcome_.ok()) outcome_ = Status::Cancelled("the scan was cancelled");
    if (source_) source_->Cancel();
  }

  Status Narrow(const Expression& filter) override {
    const std::scoped_lock lock(mutex_);
    return source_ ? Guarded([&] { return source_->Narrow(filter); }) : Status::OK();
  }

  Metrics metrics() const override {
    const std::scoped_lock lock(mutex_);
    Metrics metrics = source_ ? SourceMetrics() : last_metrics_;
    metrics.rows = rows_;
    metrics.batches = batches_;
    metrics.time_to_first_batch = time_to_first_batch_;
    return metrics;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Null once the stream has ended, or must.
  std::shared_ptr<BatchSource> Start() {
    const std::scoped_lock lock(mutex_);
    if (!started_at_) started_at_ = Clock::now();
    return outcome_.ok() ? source_ : nullptr;
  }

  Status End(const Status& status) {
    // Destroyed after the lock is let go, since that waits for requests and steps.
    std::shared_ptr<BatchSource> ended;
    const std::scoped_lock lock(mutex_);
    if (!source_) return outcome_;
    source_->Cancel();
    last_metrics_ = SourceMetrics();
    ended = std::move(source_);
    if (outcome_.ok()) outcome_ = status;
    return outcome_;
  }

  double Elapsed() const {
    return started_at_ ? std::chrono::duration<double>(Clock::now() - *started_at_).count() : 0;
  }

  Metrics SourceMetrics() const {
    Metrics metrics = source_->metrics();
    metrics.time_elapsed = Elapsed();
    return metrics;
  }

  const std::shared_ptr<arrow::Schema> schema_;
  const bool serves_many_;
  std::mutex turn_;

  // Guards the rest.
  mutable std::mutex mutex_;
  std::shared_ptr<BatchSource> source_;
  Status outcome_;
  std::optional<Clock::time_point> started_at_;
  Metrics last_metrics_;
  int64_t rows_ = 0;
  int64_t batches_ = 0;
  double time_to_first_batch_ = 0;
};

}  // namespace calve

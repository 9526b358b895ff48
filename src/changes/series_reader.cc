#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <mutex>

#include "base/source_reader.h"
#include "changes/series.h"
#include "runtime/cancellation.h"

namespace calve::changes {
namespace {

// The table would keep each snapshot that it is asked for, and a series may have any number.
void AimAt(SnapshotId id, plan::PlanRequest& request) {
  if (!id) return;
  const auto snapshot = request.table->snapshots.Peek(*id);
  const auto owner = std::make_shared<std::pair<format::TableMetadataPtr, decltype(snapshot)>>(
      request.table, snapshot);
  request.table = format::TableMetadataPtr(owner, request.table.get());
  request.choice.snapshot = snapshot.get();
  auto context = std::make_shared<task::ScanContext>(*request.context);
  context->snapshot_id = id;
  request.context = std::move(context);
}

class SeriesRun final : public BatchSource {
 public:
  SeriesRun(std::shared_ptr<const Series> series, ReadOptions options)
      : series_(std::move(series)), options_(std::move(options)) {}

  Result<BatchPtr> Next(int64_t& /*number*/) override {
    while (reader_ || next_hop_ < series_->hops.size()) {
      if (!reader_) ARROW_RETURN_NOT_OK(StartHop());
      ARROW_ASSIGN_OR_RAISE(const BatchPtr batch, reader_->Next());
      if (batch) return series_->route.by_commit ? WithCommit(*batch) : batch;
      const std::scoped_lock lock(mutex_);
      ended_ = Sum();
      reader_.reset();
    }
    return nullptr;
  }

  void Cancel() override {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    if (reader_) reader_->Cancel();
  }

  Metrics metrics() const override {
    const std::scoped_lock lock(mutex_);
    Metrics metrics = Sum();
    metrics.snapshot_id = series_->to;
    metrics.planning_finished &= next_hop_ == series_->hops.size();
    return metrics;
  }

 private:
  Status StartHop() {
    const Hop& hop = series_->hops[next_hop_];
    const auto state = std::make_shared<ChangesState>(*series_->bound);
    AimAt(hop.from, state->from);
    AimAt(hop.to, state->to);
    const std::scoped_lock lock(mutex_);
    if (is_cancelled_) return runtime::CancelledStatus();
    reader_ = MakeChangeReader(state, options_);
    ++next_hop_;
    return Status::OK();
  }

  Result<BatchPtr> WithCommit(const arrow::RecordBatch& batch) const {
    constexpr int64_t kMostMillis = INT64_MAX / 1000;
    const Hop& hop = series_->hops[next_hop_ - 1];
    const arrow::Int32Scalar ordinal(static_cast<int32_t>(series_->first_ordinal + next_hop_ - 1));
    const arrow::Int64Scalar id = hop.to ? arrow::Int64Scalar(*hop.to) : arrow::Int64Scalar();
    const arrow::TimestampScalar time(std::clamp(hop.time_ms, -kMostMillis, kMostMillis) * 1000,
                                      CommitFields().back()->type());
    arrow::ArrayVector columns = batch.columns();
    for (const auto* value : std::initializer_list<const arrow::Scalar*>{&ordinal, &id, &time}) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                            arrow::MakeArrayFromScalar(*value, batch.num_rows()));
    }
    return arrow::RecordBatch::Make(series_->schema, batch.num_rows(), std::move(columns));
  }

  Metrics Sum() const {
    if (!reader_) return ended_;
    Metrics sum = reader_->metrics();
    sum.AddEarlier(ended_);
    return sum;
  }

  const std::shared_ptr<const Series> series_;
  const ReadOptions options_;

  // Guards the rest against the other threads; `Next` reads them without it.
  mutable std::mutex mutex_;
  size_t next_hop_ = 0;
  std::shared_ptr<Reader> reader_;
  Metrics ended_{.planning_finished = true};
  bool is_cancelled_ = false;
};

}  // namespace

const arrow::FieldVector& CommitFields() {
  static const arrow::FieldVector fields = {
      arrow::field("_change_ordinal", arrow::int32(), /*nullable=*/false),
      arrow::field("_commit_snapshot_id", arrow::int64()),
      arrow::field("_commit_timestamp", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                   /*nullable=*/false)};
  return fields;
}

std::shared_ptr<Reader> MakeSeriesReader(const std::shared_ptr<const Series>& series,
                                         const ReadOptions& options) {
  return std::make_shared<SourceReader>(series->schema,
                                        std::make_shared<SeriesRun>(series, options));
}

}  // namespace calve::changes

#include "calve/check.h"

#include <algorithm>
#include <functional>

#include "base/source_reader.h"
#include "check/deep.h"
#include "check/delete_witness.h"
#include "check/health.h"
#include "runtime/cancellation.h"
#include "scan/state.h"
#include "scan/task_reader.h"
#include "stream/stream.h"

namespace calve {
namespace check {
namespace {

constexpr int64_t kMostFindingsInBatch = 1024;
// Enough files to keep the deepest open-ahead fed.
constexpr int64_t kMostUnderWay = 2048;
// A long list of deletes takes as much memory as several files do.
constexpr int64_t kDeleteBytesPerWeight = 4096;

int64_t WeightOf(const ListedFile& listed) {
  return 1 + listed.deletes.bytes() / kDeleteBytesPerWeight;
}

Subject SubjectOf(const scan::ScanState& scan, const ReadOptions& options, bool deep,
                  std::stop_token stop) {
  // With no cache scope: a kept footer would hide that its file is gone.
  Subject subject{
      scan.request, {scan.table->resources, scan.table->store}, options, std::move(stop)};
  subject.execution.keys = scan.table->NewExecution().keys;
  if (deep) subject.deep_columns = EveryColumn(*subject.request.table, *subject.context().schema);
  if (options.threads > 0) subject.request.threads = options.threads;
  subject.execution.recorder->Update(
      [&](Metrics& metrics) { metrics.snapshot_id = subject.context().snapshot_id; });
  return subject;
}

// Leads one check: it feeds the listing's files to a stream, a bounded distance ahead, and turns
// what comes out into findings, in the same order every time.
class Checker final : public BatchSource {
 public:
  Checker(const scan::ScanState& scan, const ReadOptions& options, bool deep)
      : subject_(SubjectOf(scan, options, deep, stop_.get_token())) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& /*number*/) override;
  void Cancel() override { stop_.request_stop(); }

  Metrics metrics() const override {
    Metrics metrics = subject_.execution.recorder->Read();
    metrics.peak_memory = subject_.execution.memory->peak();
    return metrics;
  }

 private:
  Status Step();
  Status Feed();
  void FeedDeepDeletes();
  Status Begin();
  void Mark(const task::DeleteList& files, bool DeleteFile::* flag, task::DeleteChecklist& marked);
  Status Start(ListedFile listed);
  Status Take(const Examined& examined);
  Status ReportOn(DeleteFile& deletes);
  Status Finish();
  void RecordTimes() const;

  std::stop_source stop_;
  const Subject subject_;
  // The subject's, with no columns.
  task::ScanContextPtr context_;
  Report report_{subject_};
  DeleteFiles deletes_{subject_.execution.memory};
  task::DeleteChecklist applying_;
  task::DeleteChecklist doubted_;
  task::DeleteChecklist reported_;
  Health health_{subject_, report_};
  std::unique_ptr<Listing> listing_;
  bool listed_all_ = false;
  // The first of the delete files that has not been looked at since the data files ended.
  size_t next_unread_ = 0;
  bool ended_data_ = false;
  // The first of the delete files that a deep check has not begun to decode.
  size_t next_undecoded_ = 0;
  // The weight of what the stream has been given, and has not given back.
  int64_t under_way_ = 0;

  // Each refers to those above it. Null before the check has begun, and once it has ended.
  std::optional<read::TaskUnits> units_;
  std::unique_ptr<stream::Stream> stream_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

Status Checker::Begin() {
  listing_ = Listing::Make(subject_, deletes_, report_);
  const int threads = subject_.request.threads;
  stream_ = std::make_unique<stream::Stream>(
      subject_.execution, stream::StreamOptions{.threads = threads,
                                                .helpers = threads - 1,
                                                .depth = subject_.options.open_ahead,
                                                .ordered = true});
  on_stop_.emplace(subject_.stop, [this] { stream_->Fail(runtime::CancelledStatus()); });
  auto context = std::make_shared<task::ScanContext>(subject_.context());
  context->projection.clear();
  context_ = std::move(context);
  read::DeleteHooks hooks{
      [this] { return std::make_unique<DeleteWitness>(deletes_); },
      [this](const format::ContentFile& described, const read::FileReader& file) {
        if (described.content == format::Content::kData) return;
        deletes_.Find(described).SetRows(&Outcome::stated_rows, file.stated_row_count());
      }};
  ARROW_ASSIGN_OR_RAISE(units_,
                        read::TaskUnits::Make(subject_.execution, context_,
                                              {.spill_directory = subject_.options.spill_directory},
                                              /*keeps_order=*/false, std::move(hooks)));
  // So that files are opened while manifests are still being read.
  if (subject_.options.planning == Planning::kLazy) stream_->Start();
  return Status::OK();
}

Result<std::shared_ptr<arrow::RecordBatch>> Checker::Next(int64_t& /*number*/) {
  if (!context_) ARROW_RETURN_NOT_OK(Begin());
  Findings& findings = report_.findings();
  while (stream_ && findings.waiting() < kMostFindingsInBatch) ARROW_RETURN_NOT_OK(Step());
  if (stream_) RecordTimes();
  if (findings.waiting() == 0) return nullptr;
  return findings.Take(std::min(subject_.options.batch_size, kMostFindingsInBatch));
}

Status Checker::Step() {
  ARROW_RETURN_NOT_OK(Feed());
  if (subject_.deep_columns && (under_way_ == 0 || next_undecoded_ > 0)) FeedDeepDeletes();
  if (under_way_ == 0) return Finish();
  ARROW_ASSIGN_OR_RAISE(const std::optional<stream::Item> item, stream_->Next());
  if (!item) return Status::UnknownError("internal error: a file was given no verdict");
  return Take(*static_cast<const Examined*>(item->value.get()));
}

Status Checker::Feed() {
  const bool is_eager = subject_.options.planning == Planning::kEager;
  while (!listed_all_ && (is_eager || under_way_ < kMostUnderWay || units_->queue().held() > 0)) {
    ARROW_ASSIGN_OR_RAISE(std::optional<ListedFile> listed, listing_->Next());
    listed_all_ = !listed;
    subject_.execution.recorder->Update([&](Metrics& metrics) {
      metrics.planning_finished = listed_all_;
      if (!listed) return;
      metrics.files_considered = ++metrics.files_planned;
      format::AddRecorded(metrics.rows_planned, listed->file->record_count);
      format::AddRecorded(metrics.bytes_planned, listed->file->file_size);
      metrics.rows_considered = metrics.rows_planned;
      metrics.bytes_considered = metrics.bytes_planned;
    });
    if (listed) ARROW_RETURN_NOT_OK(Start(*std::move(listed)));
  }
  // What no data file has had read by then is read by itself.
  ended_data_ = ended_data_ || under_way_ == 0;
  while (ended_data_ && next_unread_ < deletes_.all().size() && under_way_ < kMostUnderWay) {
    DeleteFile& one = deletes_.all()[next_unread_++];
    if (!one.reported_ok) ARROW_RETURN_NOT_OK(Start(ListedFile::Alone(one)));
  }
  units_->queue().Flush(*stream_, /*is_last=*/false);
  return Status::OK();
}

// Last of all, so that a file which does not even load is found to be broken only once.
void Checker::FeedDeepDeletes() {
  while (next_undecoded_ < deletes_.all().size() && under_way_ < kMostUnderWay) {
    DeleteFile& one = deletes_.all()[next_undecoded_++];
    if (one.reported_ok != true || one.file->is_deletion_vector()) continue;
    under_way_ += WeightOf(ListedFile::Alone(one));
    stream_->Add(DecodeOtherColumns(subject_, one));
  }
}

void Checker::Mark(const task::DeleteList& files, bool DeleteFile::* flag,
                   task::DeleteChecklist& marked) {
  marked.VisitOpen(files, [&](const format::ContentFilePtr& file) {
    deletes_.Find(*file).*flag = true;
    return true;
  });
}

Status Checker::Start(ListedFile listed) {
  if (listed.file) Mark(listed.deletes, &DeleteFile::applies, applying_);
  under_way_ += WeightOf(listed);
  ARROW_ASSIGN_OR_RAISE(read::KeyedUnit unit,
                        Examine(subject_, *units_, deletes_, std::move(listed), context_));
  units_->queue().Add(std::move(unit), *stream_);
  return Status::OK();
}

Status Checker::Take(const Examined& examined) {
  under_way_ -= WeightOf(examined.listed);
  if (examined.listed.file) {
    subject_.execution.recorder->Add(&Metrics::files_finished);
    ARROW_RETURN_NOT_OK(report_.AddFile(*examined.listed.file, examined.outcome));
    for (const WrongBounds& bounds : examined.wrong_bounds) {
      report_.AddWrongBounds(*examined.listed.file, bounds);
    }
    health_.Add(examined);
    if (!examined.live_rows) Mark(examined.listed.deletes, &DeleteFile::in_doubt, doubted_);
  }
  Status status;
  reported_.VisitOpen(examined.listed.deletes, [&](const format::ContentFilePtr& file) {
    DeleteFile& one = deletes_.Find(*file);
    if (status.ok()) status = ReportOn(one);
    return one.reported_ok.has_value();
  });
  return status;
}

// Once, and again if the file fails when it is loaded anew.
Status Checker::ReportOn(DeleteFile& deletes) {
  const std::optional<Outcome> outcome = deletes.outcome();
  if (!outcome || deletes.reported_ok == outcome->failure.ok()) return Status::OK();
  deletes.reported_ok = outcome->failure.ok();
  return report_.AddFile(*deletes.file, *outcome);
}

Status Checker::Finish() {
  for (DeleteFile& one : deletes_.all()) ARROW_RETURN_NOT_OK(ReportOn(one));
  ARROW_RETURN_NOT_OK(report_.EndFiles());
  RecordTimes();
  on_stop_.reset();
  stream_.reset();
  units_.reset();
  health_.Finish(*listing_, deletes_);
  return Status::OK();
}

void Checker::RecordTimes() const {
  subject_.execution.recorder->Update([times = stream_->times()](Metrics& metrics) {
    metrics.time_elapsed_opening = times.idle_opening;
    metrics.time_elapsed_fetching = times.idle_fetching;
    metrics.time_elapsed_decoding = times.decoding;
    metrics.metadata_load_time = times.opening;
    metrics.delete_load_time = times.shared;
  });
}

}  // namespace
}  // namespace check

Result<std::shared_ptr<Reader>> Check(const Table& table, const CheckOptions& options,
                                      const ReadOptions& read) {
  ARROW_RETURN_NOT_OK(scan::CheckReadOptions(read));
  ARROW_ASSIGN_OR_RAISE(const Scan scan, table.NewScan({.snapshot_id = options.snapshot_id,
                                                        .ref = options.ref,
                                                        .as_of = options.as_of,
                                                        .timezone = options.timezone,
                                                        .prune = options.prune}));
  return std::make_shared<SourceReader>(
      check::Findings::Schema(),
      std::make_shared<check::Checker>(scan.state(), read, options.deep));
}

}  // namespace calve

#include "cli/delivery.h"

#include <filesystem>

#include "cli/supervisor.h"

namespace calve::cli {
namespace {

// It need not exist. A path that cannot be followed fails when it is opened.
std::string Resolved(const std::string& path) {
  std::error_code error;
  const auto whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : whole.string();
}

}  // namespace

bool IsWithin(const std::string& path, const std::string& folder) {
  return (Resolved(path) + '/')
      .starts_with((std::filesystem::path(Resolved(folder)) / "").string());
}

Status CheckMetricsAreOutside(const OutputArguments& output, const ExecutionArguments& execution) {
  const std::string metrics = execution.metrics_path.value_or("-");
  if (metrics == "-" || !IsWithin(metrics, output.path)) return Status::OK();
  return Misuse(Status::Invalid("--metrics must be outside the folder of --output"));
}

arrow::Result<Delivery> Delivery::Open(Supervisor& supervisor, const OutputArguments& output,
                                       const ExecutionArguments& execution) {
  Delivery delivery(supervisor, output.options, execution.show_progress);
  supervisor.Keep(delivery.sources_);
  delivery.options_.threads = execution.runtime.threads;
  delivery.options_.memory_limit = execution.runtime.memory_limit;
  if (OutputFolder::IsNamedBy(output.path)) {
    ARROW_ASSIGN_OR_RAISE(delivery.folder_, supervisor.OpenFolder(output.path));
    ARROW_RETURN_NOT_OK(CheckMetricsAreOutside(output, execution));
  } else {
    ARROW_ASSIGN_OR_RAISE(delivery.file_, supervisor.Open(output.path));
    if (delivery.file_->is_staged() && execution.metrics_path &&
        Resolved(*execution.metrics_path) == Resolved(output.path)) {
      return Misuse(Status::Invalid("--metrics and --output name the same file"));
    }
  }
  if (execution.metrics_path) {
    ARROW_ASSIGN_OR_RAISE(delivery.metrics_file_, supervisor.Open(*execution.metrics_path));
  }
  return delivery;
}

ReadOptions Delivery::Suit(const ReadOptions& read) const {
  ReadOptions suited = options_.Suit(read, path());
  if (is_terminal()) suited.callers_decode = false;
  return suited;
}

void Delivery::Follow(const std::shared_ptr<Reader>& reader) {
  sources_->reader = reader;
  if (show_progress_) supervisor_->progress().Follow(reader);
}

Status Delivery::SendRows(const std::shared_ptr<arrow::RecordBatchReader>& rows) {
  ARROW_RETURN_NOT_OK(WriteRows(rows));
  return SendText({});
}

Status Delivery::WriteRows(const std::shared_ptr<arrow::RecordBatchReader>& rows) {
  sources_->rows = rows;
  auto made = file_ != nullptr ? BatchWriter::Make(*file_, rows->schema(), options_)
                               : BatchWriter::Make(*folder_, rows->schema(), options_);
  if (!made.ok()) return made.status().IsInvalid() ? Misuse(made.status()) : made.status();
  BatchWriter& writer = **made;
  auto* const reader = is_terminal() ? nullptr : dynamic_cast<Reader*>(rows.get());
  ARROW_RETURN_NOT_OK(reader != nullptr ? writer.WriteAll(*reader) : WriteInTurn(*rows, writer));
  supervisor_->progress().Hide();
  supervisor_->ExpectReadersToLeave();
  return writer.Finish();
}

Status Delivery::WriteInTurn(arrow::RecordBatchReader& rows, BatchWriter& writer) {
  Progress& progress = supervisor_->progress();
  // On a terminal, the bar shows only until the first rows do.
  const bool shares_terminal = is_terminal() && options_.format != OutputFormat::kNull;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, rows.Next());
    if (batch == nullptr) return Status::OK();
    if (shares_terminal) progress.Hide();
    ARROW_RETURN_NOT_OK(writer.Write(*batch));
    if (shares_terminal && file_->bytes_written() == 0) progress.Allow();
  }
}

Status Delivery::WriteText(std::string_view text) {
  supervisor_->progress().Hide();
  supervisor_->ExpectReadersToLeave();
  return file_->Write(text);
}

Status Delivery::SendText(std::string_view text) {
  ARROW_RETURN_NOT_OK(file_ != nullptr ? supervisor_->Complete(*file_, text) : folder_->Commit());
  if (metrics_file_ == nullptr) return Status::OK();
  const Metrics metrics = sources_->reader ? sources_->reader->metrics() : metrics_;
  return supervisor_->Complete(*metrics_file_, metrics.ToJson() + '\n');
}

}  // namespace calve::cli

#include "cli/delivery.h"

#include <filesystem>

#include "cli/supervisor.h"

namespace calve::cli {
namespace {

// Neither need exist. A path that cannot be followed fails when it is opened.
bool NameOneFile(const std::string& one, const std::string& other) {
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const auto whole =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    return error ? path : whole.string();
  };
  return resolved(one) == resolved(other);
}

}  // namespace

arrow::Result<Delivery> Delivery::Open(Supervisor& supervisor, const OutputArguments& output,
                                       const ExecutionArguments& execution) {
  Delivery delivery(supervisor, output.options, execution.show_progress);
  ARROW_ASSIGN_OR_RAISE(delivery.file_, supervisor.Open(output.path));
  if (delivery.file_->is_staged() && execution.metrics_path &&
      NameOneFile(*execution.metrics_path, output.path)) {
    return Misuse(Status::Invalid("--metrics and --output name the same file"));
  }
  if (execution.metrics_path) {
    ARROW_ASSIGN_OR_RAISE(delivery.metrics_file_, supervisor.Open(*execution.metrics_path));
  }
  return delivery;
}

void Delivery::Follow(const std::shared_ptr<Reader>& reader) {
  reader_ = reader;
  supervisor_->Keep(reader);
  if (show_progress_) supervisor_->progress().Follow(reader);
}

Status Delivery::SendRows(const std::shared_ptr<arrow::RecordBatchReader>& rows) {
  ARROW_RETURN_NOT_OK(WriteRows(rows));
  return SendText({});
}

Status Delivery::WriteRows(const std::shared_ptr<arrow::RecordBatchReader>& rows) {
  supervisor_->Keep(rows);
  auto made = BatchWriter::Make(*file_, rows->schema(), options_);
  if (!made.ok()) return made.status().IsInvalid() ? Misuse(made.status()) : made.status();
  BatchWriter& writer = **made;
  Progress& progress = supervisor_->progress();
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, rows->Next());
    if (batch == nullptr) break;
    // On a terminal, the bar shows only until the first rows do.
    const bool shares_terminal = file_->is_terminal() && options_.format != OutputFormat::kNull;
    if (shares_terminal) progress.Hide();
    ARROW_RETURN_NOT_OK(writer.Write(*batch));
    if (shares_terminal && file_->bytes_written() == 0) progress.Allow();
  }
  progress.Hide();
  supervisor_->ExpectReadersToLeave();
  return writer.Finish();
}

Status Delivery::WriteText(std::string_view text) {
  supervisor_->progress().Hide();
  supervisor_->ExpectReadersToLeave();
  return file_->Write(text);
}

Status Delivery::SendText(std::string_view text) {
  ARROW_RETURN_NOT_OK(supervisor_->Complete(*file_, text));
  if (metrics_file_ == nullptr) return Status::OK();
  const Metrics metrics = reader_ ? reader_->metrics() : metrics_;
  return supervisor_->Complete(*metrics_file_, metrics.ToJson() + '\n');
}

}  // namespace calve::cli

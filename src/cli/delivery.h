#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "calve/metrics.h"
#include "calve/output.h"
#include "calve/reader.h"
#include "cli/command.h"

namespace calve::cli {

/// Whether `path` is `folder` or lies within it, by whatever links. Neither need exist.
bool IsWithin(const std::string& path, const std::string& folder);
/// For an output that is a folder.
Status CheckMetricsAreOutside(const OutputArguments& output, const ExecutionArguments& execution);

/// Gets a command's result, and its metrics, to where they were asked for. Open it before the
/// table, so that a bad path or a closed pipe ends the command before any slow work.
class Delivery {
 public:
  static arrow::Result<Delivery> Open(Supervisor& supervisor, const OutputArguments& output,
                                      const ExecutionArguments& execution);

  bool is_terminal() const { return file_ != nullptr && file_->is_terminal(); }
  bool is_staged() const { return file_ != nullptr && file_->is_staged(); }
  bool is_standard_output() const { return file_ != nullptr && file_->path().empty(); }
  /// `read` for a scan whose reader goes straight to `SendRows`.
  ReadOptions Suit(const ReadOptions& read) const;

  /// Shows the reader's progress, and writes its metrics when the result is complete.
  void Follow(const std::shared_ptr<Reader>& reader);
  /// For a result that no reader gives.
  void SetMetrics(const Metrics& metrics) { metrics_ = metrics; }

  /// One of these two completes the output.
  Status SendRows(const std::shared_ptr<arrow::RecordBatchReader>& rows);
  Status SendText(std::string_view text);
  /// The same two for one result of several: they leave the output open.
  Status WriteRows(const std::shared_ptr<arrow::RecordBatchReader>& rows);
  Status WriteText(std::string_view text);

 private:
  // The supervisor keeps these to the end. Only the latest, since a shell may have any number.
  struct Sources {
    std::shared_ptr<const Reader> reader;
    std::shared_ptr<const arrow::RecordBatchReader> rows;
  };

  Delivery(Supervisor& supervisor, OutputOptions options, bool show_progress)
      : supervisor_(&supervisor), options_(std::move(options)), show_progress_(show_progress) {}

  const std::string& path() const { return file_ != nullptr ? file_->path() : folder_->path(); }
  Status WriteInTurn(arrow::RecordBatchReader& rows, BatchWriter& writer);

  Supervisor* supervisor_;
  OutputOptions options_;
  bool show_progress_;
  // One of these two is set. A folder takes only rows.
  OutputFile* file_ = nullptr;
  OutputFolder* folder_ = nullptr;
  OutputFile* metrics_file_ = nullptr;
  std::shared_ptr<Sources> sources_ = std::make_shared<Sources>();
  Metrics metrics_;
};

}  // namespace calve::cli

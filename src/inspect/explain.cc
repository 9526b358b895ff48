#include <arrow/util/string.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "base/amount_text.h"
#include "calve/inspect.h"
#include "format/literal_text.h"
#include "inspect/rows.h"
#include "scan/state.h"
#include "task/delete_checklist.h"

namespace calve {
namespace {

std::string Seconds(double seconds) { return fmt::format("{:.3f} s", seconds); }

class Report {
 public:
  void Section(std::string_view title) {
    text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", title);
  }
  /// A line break in a name or a path must not start a line of the report.
  void Line(std::string_view label, std::string_view value) {
    text_ += fmt::format("  {:<22}{}\n", label,
                         fmt::join(arrow::internal::SplitString(value, '\n'), "\\n"));
  }
  /// The stages of one quantity, from the widest to the narrowest.
  void Funnel(std::string_view label, const std::vector<std::string>& stages) {
    Line(label, fmt::to_string(fmt::join(stages, " -> ")));
  }
  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

// What the tasks show and the metrics do not.
struct TaskTotals {
  /// Unset once a file has no split offsets to count them by.
  std::optional<int64_t> row_groups = 0;
  int64_t files_to_filter = 0;
  int64_t files_with_deletes = 0;
  std::unordered_set<format::ContentFilePtr> deletes;
  task::DeleteChecklist counted;

  void Add(const task::ScanTask& task) {
    if (task.file->split_offsets.empty()) row_groups.reset();
    if (row_groups) *row_groups += std::ssize(task.file->split_offsets);
    files_to_filter += task.passes_every_row() ? 0 : 1;
    files_with_deletes += task.deletes.empty() ? 0 : 1;
    counted.VisitOpen(task.deletes, [&](const format::ContentFilePtr& file) {
      deletes.insert(file);
      return true;
    });
  }
};

std::string DescribeSnapshot(const format::Snapshot* snapshot) {
  if (snapshot == nullptr) return "none: the table is empty";
  const std::string time = format::LiteralToText(*format::Primitive(format::TypeId::kTimestampTz),
                                                 inspect::TimeCell(snapshot->timestamp_ms));
  return fmt::format("{} ({}{}{})", snapshot->id, snapshot->operation,
                     snapshot->operation.empty() ? "" : ", ", time);
}

void ReportChoices(const scan::ScanState& state, Report& report) {
  const plan::PlanRequest& request = state.request;
  const task::ScanContext& context = *request.context;
  report.Section("Scan");
  report.Line("metadata", state.table->loaded.metadata_location);
  report.Line("snapshot", DescribeSnapshot(request.choice.snapshot));
  if (request.choice.appends) report.Line("appends", Grouped(std::ssize(*request.choice.appends)));
  std::vector<std::string> columns;
  columns.reserve(context.projection.size());
  for (const int32_t id : context.projection) {
    columns.push_back(context.readable_schema->FullName(id));
  }
  report.Line("columns", columns.empty() ? "none" : fmt::to_string(fmt::join(columns, ", ")));
  report.Line("filter", request.filter->op == expr::Op::kTrue
                            ? "none"
                            : expr::ToString(*request.filter, *context.readable_schema));
  if (context.limit) report.Line("limit", Grouped(*context.limit));
  if (!context.prune) report.Line("pruning", "off");
}

// `planned` is null where the scan ran.
void ReportFunnel(const Metrics& metrics, const TaskTotals* planned, Report& report) {
  const auto stages = [&](const auto& show, int64_t considered, int64_t kept) {
    return std::vector{show(considered) + " considered", show(kept) + " planned"};
  };
  auto files = stages(Grouped, metrics.files_considered, metrics.files_planned);
  auto rows = stages(Grouped, metrics.rows_considered, metrics.rows_planned);
  auto bytes = stages(SizeText, metrics.bytes_considered, metrics.bytes_planned);
  std::vector<std::string> row_groups;
  if (planned != nullptr) {
    row_groups = {planned->row_groups ? Grouped(*planned->row_groups) + " planned"
                                      : "not recorded in the manifests"};
  } else {
    files.push_back(Grouped(metrics.files) + " opened");
    row_groups = {Grouped(metrics.row_groups_total) + " in those files",
                  Grouped(metrics.row_groups) + " decoded"};
    rows.push_back(Grouped(metrics.rows_scanned) + " scanned");
    rows.push_back(Grouped(metrics.rows) + " returned");
    bytes.push_back(SizeText(metrics.bytes) + " fetched, metadata included");
  }
  report.Section(metrics.planning_finished ? "Funnel" : "Funnel, until the limit ended planning");
  report.Funnel("manifests", {Grouped(metrics.manifests_total) + " listed",
                              Grouped(metrics.manifests_read) + " read"});
  report.Funnel("files", files);
  report.Funnel("row groups", row_groups);
  report.Funnel("rows", rows);
  report.Funnel("bytes", bytes);
}

void ReportWorkLeft(const TaskTotals& totals, Report& report) {
  const auto count = [&](format::Content content, bool is_vector) {
    return Grouped(std::ranges::count_if(totals.deletes, [&](const auto& file) {
      return file->content == content && file->is_deletion_vector() == is_vector;
    }));
  };
  report.Section("Left to do");
  report.Line("files to filter", Grouped(totals.files_to_filter));
  report.Line("files with deletes", Grouped(totals.files_with_deletes));
  if (totals.deletes.empty()) return;
  report.Line("position delete files", count(format::Content::kPositionDeletes, false));
  report.Line("deletion vectors", count(format::Content::kPositionDeletes, true));
  report.Line("equality delete files", count(format::Content::kEqualityDeletes, false));
}

void ReportRun(const Metrics& metrics, Report& report) {
  report.Section("Skipped");
  report.Line("by statistics", Grouped(metrics.row_groups_pruned_by_statistics) + " row groups");
  report.Line("by bloom filters",
              Grouped(metrics.row_groups_pruned_by_bloom_filter) + " row groups");
  report.Line("by the page index", Grouped(metrics.rows_pruned_by_page_index) + " rows");
  report.Line("by the filter", Grouped(metrics.rows_removed_by_filter) + " rows");

  report.Section("Deletes");
  report.Line("files loaded", Grouped(metrics.delete_files_loaded));
  report.Line("by position", Grouped(metrics.rows_removed_by_position_deletes) + " rows");
  report.Line("by vector", Grouped(metrics.rows_removed_by_deletion_vectors) + " rows");
  report.Line("by equality", Grouped(metrics.rows_removed_by_equality_deletes) + " rows");

  report.Section("Time, summed over threads");
  report.Line("planning", Seconds(metrics.time_elapsed_planning));
  report.Line("waiting to open files", Seconds(metrics.time_elapsed_opening) + " (opening took " +
                                           Seconds(metrics.metadata_load_time) + " in all)");
  report.Line("waiting for other I/O", Seconds(metrics.time_elapsed_fetching));
  report.Line("loading deletes", Seconds(metrics.delete_load_time));
  report.Line("decoding", Seconds(metrics.time_elapsed_decoding) + " (applying deletes took " +
                              Seconds(metrics.delete_apply_time) + " of it)");

  report.Section("In all");
  report.Line("elapsed", Seconds(metrics.time_elapsed));
  report.Line("to the first batch", Seconds(metrics.time_to_first_batch));
  report.Line("requests",
              Grouped(metrics.requests) + " (" + Grouped(metrics.retries) + " retries)");
  report.Line("peak memory", SizeText(metrics.peak_memory));
}

Result<Metrics> Analyze(const Scan& scan, const ReadOptions& options, const std::stop_token& stop,
                        Report& report) {
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Reader> reader, scan.Read(options));
  const std::stop_callback cancel(stop, [&] { reader->Cancel(); });
  std::shared_ptr<arrow::RecordBatch> batch;
  do {
    ARROW_RETURN_NOT_OK(reader->ReadNext(&batch));
  } while (batch);
  const Metrics metrics = reader->metrics();
  ReportFunnel(metrics, nullptr, report);
  ReportRun(metrics, report);
  return metrics;
}

Result<Metrics> PlanOnly(const scan::ScanState& state, const ReadOptions& options,
                         const std::stop_token& stop, Report& report) {
  const stream::Execution execution = state.table->NewExecution();
  plan::PlanRequest request = state.request;
  request.threads = options.threads > 0 ? options.threads : execution.resources->threads;
  TaskTotals totals;
  const auto add = [&](const task::ScanTask& task) {
    totals.Add(task);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(
      plan::ForEachTask(*plan::PlanTasks(std::move(request), execution), stop, add));
  Metrics metrics = execution.recorder->Read();
  metrics.snapshot_id = state.request.context->snapshot_id;
  ReportFunnel(metrics, &totals, report);
  ReportWorkLeft(totals, report);
  return metrics;
}

}  // namespace

Result<Explanation> Explain(const Scan& scan, bool analyze, const ReadOptions& options,
                            const std::stop_token& stop) {
  return Guarded([&]() -> Result<Explanation> {
    Report report;
    ReportChoices(scan.state(), report);
    ARROW_ASSIGN_OR_RAISE(const Metrics metrics,
                          analyze ? Analyze(scan, options, stop, report)
                                  : PlanOnly(scan.state(), options, stop, report));
    return Explanation{report.Take(), metrics};
  });
}

}  // namespace calve

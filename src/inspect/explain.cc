#include <arrow/util/string.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "base/amount_text.h"
#include "base/json_writer.h"
#include "calve/inspect.h"
#include "inspect/conditions.h"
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

  int64_t CountDeletes(format::Content content, bool is_vector) const {
    return std::ranges::count_if(deletes, [&](const auto& file) {
      return file->content == content && file->is_deletion_vector() == is_vector;
    });
  }
};

std::string DescribeSnapshot(const format::Snapshot* snapshot) {
  if (snapshot == nullptr) return "none: the table is empty";
  return fmt::format("{} ({}{}{})", snapshot->id, snapshot->operation,
                     snapshot->operation.empty() ? "" : ", ",
                     inspect::TimeText(snapshot->timestamp_ms));
}

std::vector<std::string> ProjectedNames(const task::ScanContext& context) {
  std::vector<std::string> names;
  names.reserve(context.projection.size());
  for (const int32_t id : context.projection)
    names.push_back(context.readable_schema->FullName(id));
  return names;
}

void ReportChoices(const scan::ScanState& state, Report& report) {
  const plan::PlanRequest& request = state.request;
  const task::ScanContext& context = *request.context;
  report.Section("Scan");
  report.Line("metadata", state.table->loaded.metadata_location);
  report.Line("snapshot", DescribeSnapshot(request.choice.snapshot));
  if (request.choice.appends) report.Line("appends", Grouped(std::ssize(*request.choice.appends)));
  const std::vector<std::string> columns = ProjectedNames(context);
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
    return Grouped(totals.CountDeletes(content, is_vector));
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
  report.Line("by dictionaries", Grouped(metrics.row_groups_pruned_by_dictionary) + " row groups");
  report.Line("by the page index", Grouped(metrics.rows_pruned_by_page_index) + " rows");
  report.Line("by the filter", Grouped(metrics.rows_removed_by_filter) + " rows");

  report.Section("Deletes");
  report.Line("files loaded", Grouped(metrics.delete_files_loaded) + " (" +
                                  SizeText(metrics.delete_bytes_loaded) + ")");
  report.Line("keys loaded", Grouped(metrics.delete_keys_loaded));
  report.Line("memory for keys", SizeText(metrics.delete_keys_peak_memory) + " at the most");
  report.Line("spilled to disk", SizeText(metrics.delete_bytes_spilled));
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
  if (metrics.bytes_from_cache > 0) {
    report.Line("from the disk cache", SizeText(metrics.bytes_from_cache));
  }
  report.Line("peak memory", SizeText(metrics.peak_memory));
}

void ReportCondition(const inspect::Condition& condition, Report& report) {
  report.Section("Condition");
  report.Line("test", condition.text);
  if (condition.reasons.empty()) {
    report.Line("manifests ruled out", Grouped(condition.manifests_pruned));
    report.Line("files ruled out", fmt::format("{} by partition, {} by bounds",
                                               Grouped(condition.files_pruned_by_partition),
                                               Grouped(condition.files_pruned_by_bounds)));
  }
  for (const inspect::Reason& reason : condition.reasons) {
    report.Line(&reason == condition.reasons.data() ? "rules out nothing" : "", reason.message);
  }
}

// What planning or running the scan has shown.
struct Observed {
  Metrics metrics;
  /// Unset where the scan ran.
  std::optional<TaskTotals> planned;
  std::vector<inspect::Condition> conditions;
};

std::string ExplanationText(const scan::ScanState& state, const Observed& observed) {
  Report report;
  ReportChoices(state, report);
  ReportFunnel(observed.metrics, observed.planned ? &*observed.planned : nullptr, report);
  for (const inspect::Condition& one : observed.conditions) ReportCondition(one, report);
  if (observed.planned) {
    ReportWorkLeft(*observed.planned, report);
  } else {
    ReportRun(observed.metrics, report);
  }
  return report.Take();
}

void WriteCondition(const inspect::Condition& condition, JsonWriter& out) {
  out.BeginObject().Key("test").String(condition.text);
  out.Key("manifests_pruned").Int(condition.manifests_pruned);
  out.Key("files_pruned_by_partition").Int(condition.files_pruned_by_partition);
  out.Key("files_pruned_by_bounds").Int(condition.files_pruned_by_bounds);
  out.Key("reasons").BeginArray();
  for (const inspect::Reason& reason : condition.reasons) {
    out.BeginObject().Key("kind").String(reason.kind).OptionalInt("files", reason.files);
    out.Key("message").String(reason.message).EndObject();
  }
  out.EndArray().EndObject();
}

void WriteWorkLeft(const TaskTotals& totals, JsonWriter& out) {
  using enum format::Content;
  out.BeginObject().OptionalInt("row_groups", totals.row_groups);
  out.Key("files_to_filter").Int(totals.files_to_filter);
  out.Key("files_with_deletes").Int(totals.files_with_deletes);
  out.Key("position_delete_files").Int(totals.CountDeletes(kPositionDeletes, false));
  out.Key("deletion_vectors").Int(totals.CountDeletes(kPositionDeletes, true));
  out.Key("equality_delete_files").Int(totals.CountDeletes(kEqualityDeletes, false)).EndObject();
}

std::string ExplanationJson(const scan::ScanState& state, const Observed& observed) {
  const plan::PlanRequest& request = state.request;
  const task::ScanContext& context = *request.context;
  JsonWriter out;
  out.BeginObject().Key("metadata_file").String(state.table->loaded.metadata_location);
  out.OptionalInt("snapshot_id", context.snapshot_id);
  if (request.choice.appends) out.Key("appends").Int(std::ssize(*request.choice.appends));
  out.Key("columns").Strings(ProjectedNames(context));
  if (request.filter->op != expr::Op::kTrue) {
    out.Key("filter").String(expr::ToString(*request.filter, *context.readable_schema));
  }
  out.OptionalInt("limit", context.limit).Key("prune").Bool(context.prune);
  out.Key("conditions").BeginArray();
  for (const inspect::Condition& one : observed.conditions) WriteCondition(one, out);
  out.EndArray();
  if (observed.planned) WriteWorkLeft(*observed.planned, out.Key("left_to_do"));
  return out.Key("metrics").Raw(observed.metrics.ToJson()).EndObject().Finish();
}

Result<Metrics> Analyze(const Scan& scan, const ReadOptions& options, const std::stop_token& stop) {
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Reader> reader, scan.Read(options));
  const std::stop_callback cancel(stop, [&] { reader->Cancel(); });
  std::shared_ptr<arrow::RecordBatch> batch;
  do {
    ARROW_RETURN_NOT_OK(reader->ReadNext(&batch));
  } while (batch);
  return reader->metrics();
}

Result<Metrics> PlanOnly(const plan::PlanRequest& request, const stream::Execution& execution,
                         const std::stop_token& stop, TaskTotals& totals) {
  const auto add = [&](const task::ScanTask& task) {
    totals.Add(task);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(plan::ForEachTask(*plan::PlanTasks(request, execution), stop, add));
  Metrics metrics = execution.recorder->Read();
  metrics.snapshot_id = request.context->snapshot_id;
  return metrics;
}

}  // namespace

Result<Explanation> Explain(const Scan& scan, bool analyze, const ReadOptions& options,
                            const std::stop_token& stop) {
  return Guarded([&]() -> Result<Explanation> {
    const scan::ScanState& state = scan.state();
    plan::PlanRequest request = state.request;
    request.threads = options.threads > 0 ? options.threads : state.table->resources->threads;
    Observed observed;
    ARROW_ASSIGN_OR_RAISE(observed.metrics, analyze ? Analyze(scan, options, stop)
                                                    : PlanOnly(request, state.table->NewExecution(),
                                                               stop, observed.planned.emplace()));
    // Afterwards and apart, so that it neither warms a cache for the scan nor counts in its
    // figures.
    ARROW_ASSIGN_OR_RAISE(observed.conditions,
                          inspect::WeighConditions(request, state.table->NewExecution(), stop));
    return Explanation{ExplanationText(state, observed), observed.metrics,
                       ExplanationJson(state, observed)};
  });
}

}  // namespace calve

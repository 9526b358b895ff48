#include <arrow/type.h>

#include <algorithm>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/query_profiler.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/table/column_segment.hpp>
#include <iterator>
#include <limits>
#include <mutex>
#include <numeric>

#include "sql/bound_scan.h"
#include "sql/client.h"
#include "sql/errors.h"
#include "sql/scan_filters.h"
#include "sql/types.h"
#include "sql/vectors.h"

namespace calve::sql {
namespace {

using duckdb::idx_t;

// One of the columns that DuckDB names, and that has to be decoded.
struct Column {
  size_t place;
  std::shared_ptr<arrow::Field> whole;
  bool is_filtered;
  int place_in_batch = -1;
};

std::string SpelledPath(const std::vector<std::string>& names) {
  std::string path;
  for (const std::string& name : names) {
    if (!path.empty()) path += '.';
    path += InQuotes(name);
  }
  return path;
}

// The paths into the variant of this name, unless the query uses it whole.
std::vector<std::string> UsedKeys(const BoundScan& scan, const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  for (const std::vector<std::string>& used : scan.used_paths) {
    const auto [in_used, in_names] = std::ranges::mismatch(used, names);
    if (in_used == used.end()) return {};
    if (in_names == names.end()) paths.push_back(SpelledPath(used));
  }
  return paths;
}

// `names` are those of the structs above the field.
void AddPaths(const BoundScan& scan, const duckdb::ColumnIndex& index, const arrow::Field& field,
              std::vector<std::string> names, std::vector<std::string>& paths) {
  names.push_back(field.name());
  const size_t before = paths.size();
  if (IsVariant(field)) {
    if (scan.source->options.prune)
      std::ranges::move(UsedKeys(scan, names), std::back_inserter(paths));
  } else if (field.type()->id() == arrow::Type::STRUCT) {
    for (const duckdb::ColumnIndex& child : index.GetChildIndexes()) {
      AddPaths(scan, child, *field.type()->fields().at(child.GetPrimaryIndex()), names, paths);
    }
  }
  if (paths.size() == before) paths.push_back(SpelledPath(names));
}

class Execution final : public duckdb::GlobalTableFunctionState {
 public:
  Execution(duckdb::ClientContext& context, const BoundScan& scan,
            const duckdb::TableFunctionInitInput& input)
      : filters(scan, input),
        outputs(input.projection_ids.begin(), input.projection_ids.end()),
        executions_(Client::Of(context).executions()),
        threads_(!scan.read.ordered || scan.order_is_restored ? scan.read.threads : 1) {
    if (outputs.empty()) {
      outputs.resize(input.column_indexes.size());
      std::iota(outputs.begin(), outputs.end(), 0);
    }
    ScanOptions options = scan.source->options;
    options.columns = ChooseColumns(scan, input.column_indexes);
    options.filter = filters.filter();
    const bool finds_top = scan.top.rows && filters.is_whole();
    if (finds_top) {
      options.limit = scan.top.rows;
      threads_ = 1;
    } else if (scan.limit && filters.row_tests().empty()) {
      options.limit = scan.limit;
    } else if (scan.may_end_early) {
      // Under any limit, open-ahead starts shallow.
      options.limit = std::numeric_limits<int64_t>::max();
    }
    const Scan chosen = ValueOrThrow(scan.source->table.NewScan(options));
    if (finds_top) {
      reader = ValueOrThrow(ReadTop(chosen, scan.top.order, scan.read));
    } else if (scan.may_end_early && !scan.top.order.empty()) {
      reader = ValueOrThrow(ReadBestFilesFirst(chosen, scan.top.order, scan.read));
    } else {
      reader = ValueOrThrow(chosen.Read(scan.read));
    }
    for (Column& column : columns) {
      column.place_in_batch = reader->schema()->GetFieldIndex(column.whole->name());
    }
    const auto& loan = scan.source->loan;
    if (loan && loan->on_read) loan->on_read(reader);
    executions_->Add(reader, context);
  }

  ~Execution() override {
    static_cast<void>(reader->Close());
    executions_->Remove(reader);
  }

  idx_t MaxThreads() const override { return threads_; }

  NumberedBatch NextBatch() {
    if (const std::unique_lock lock(narrowing_, std::try_to_lock); lock) {
      if (const auto needed = filters.Tightened()) ThrowIfFailed(reader->Narrow(*needed));
    }
    return ValueOrThrow(reader->NextNumbered());
  }

  ScanFilters filters;
  // The place among DuckDB's columns of each that it wants back.
  std::vector<size_t> outputs;
  duckdb::vector<duckdb::LogicalType> types;
  std::vector<Column> columns;
  std::shared_ptr<Reader> reader;

 private:
  std::vector<std::string> ChooseColumns(const BoundScan& scan,
                                         const duckdb::vector<duckdb::ColumnIndex>& indexes) {
    std::vector<bool> is_output(indexes.size());
    for (const size_t place : outputs) is_output[place] = true;
    std::vector<std::string> paths;
    for (size_t place = 0; place < indexes.size(); ++place) {
      const std::optional<size_t> field = scan.PlaceOf(indexes[place].GetPrimaryIndex());
      types.push_back(field ? DuckType(*scan.source->fields[*field])
                            : duckdb::LogicalType::BOOLEAN);
      if (!field || (!is_output[place] && !filters.Reads(place))) continue;
      columns.push_back({place, scan.source->fields[*field], filters.Reads(place)});
      // A loan may have cut a variant down, which its type does not show.
      if (const auto& lent = scan.source->options.columns;
          lent && HasVariant(*columns.back().whole)) {
        paths.insert(paths.end(), lent->begin(), lent->end());
      } else {
        AddPaths(scan, indexes[place], *columns.back().whole, {}, paths);
      }
    }
    return paths;
  }

  const std::shared_ptr<Executions> executions_;
  // DuckDB's. In an ordered read or a top-N the runtime's threads decode beside them.
  idx_t threads_;
  std::mutex narrowing_;
};

// One thread's part in an execution: it cuts batches into chunks.
class Puller final : public duckdb::LocalTableFunctionState {
 public:
  Puller(duckdb::ClientContext& context, Execution& execution)
      : context_(context), execution_(execution) {
    for (const Column& column : execution.columns) {
      converters_.emplace_back(*column.whole,
                               *execution.reader->schema()->field(column.place_in_batch));
    }
    all_.Initialize(context, execution.types);
    for (const ScanFilters::RowTest& test : execution.filters.row_tests()) {
      test_states_.push_back(duckdb::TableFilterState::Initialize(context, *test.filter));
    }
  }

  // The place of the last chunk's batch, by which DuckDB restores the order.
  idx_t batch_index() const { return number_; }

  // Leaves `out` empty only at the end.
  void Pull(duckdb::DataChunk& out) {
    while (HasRows()) {
      const idx_t count = std::min<idx_t>(STANDARD_VECTOR_SIZE, batch_->num_rows() - start_);
      all_.Reset();
      Convert(count, /*filtered=*/true);
      duckdb::SelectionVector selection;
      const idx_t kept = Select(count, selection);
      if (kept > 0) Convert(count, /*filtered=*/false);
      start_ += static_cast<int64_t>(count);
      if (kept == 0) continue;
      for (size_t i = 0; i < execution_.outputs.size(); ++i) {
        out.data[i].Reference(all_.data[execution_.outputs[i]]);
      }
      out.SetChildCardinality(count);
      if (kept < count) out.Slice(selection, kept);
      return;
    }
  }

 private:
  bool HasRows() {
    while (batch_ == nullptr || start_ == batch_->num_rows()) {
      context_.InterruptCheck();
      batch_.reset();
      NumberedBatch next = execution_.NextBatch();
      if (next.batch == nullptr) return false;
      batch_ = std::move(next.batch);
      number_ = next.number;
      start_ = 0;
    }
    return true;
  }

  void Convert(idx_t count, bool filtered) {
    for (size_t i = 0; i < converters_.size(); ++i) {
      const Column& column = execution_.columns[i];
      if (column.is_filtered != filtered) continue;
      converters_[i].Convert(batch_->column_data()[column.place_in_batch], start_, count,
                             all_.data[column.place]);
    }
  }

  idx_t Select(idx_t count, duckdb::SelectionVector& selection) {
    idx_t kept = count;
    for (size_t i = 0; i < test_states_.size() && kept > 0; ++i) {
      duckdb::Vector& column = all_.data[execution_.filters.row_tests()[i].column];
      duckdb::ColumnSegment::FilterSelection(selection, column, *test_states_[i], count, kept);
    }
    return kept;
  }

  duckdb::ClientContext& context_;
  Execution& execution_;
  std::vector<ColumnConverter> converters_;
  std::vector<duckdb::unique_ptr<duckdb::TableFilterState>> test_states_;

  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t number_ = 0;
  int64_t start_ = 0;
  // Every column that DuckDB names, whether or not it wants it back.
  duckdb::DataChunk all_;
};

}  // namespace

void ReportScan(const Metrics& metrics, const Expression& filter,
                duckdb::TableFunctionGetMetricsInput& input) {
  const auto part = [](int64_t some, int64_t all) {
    return duckdb::StringUtil::Format("%d of %d", some, all);
  };
  const auto time = [](double seconds) { return duckdb::StringUtil::Format("%.3fs", seconds); };
  auto lines = input.operator_metrics.GetExtraInfo();
  if (metrics.snapshot_id) lines["Snapshot"] = std::to_string(*metrics.snapshot_id);
  if (!filter.empty()) lines["Scan Filter"] = filter.ToString();
  lines["Manifests Read"] = part(metrics.manifests_read, metrics.manifests_total);
  lines["Files Opened"] = part(metrics.files, metrics.files_considered);
  lines["Row Groups Read"] = part(metrics.row_groups, metrics.row_groups_total);
  lines["Rows Scanned"] = std::to_string(metrics.rows_scanned);
  lines["Delete Files"] = std::to_string(metrics.delete_files_loaded);
  lines["Requests"] = std::to_string(metrics.requests);
  lines["Bytes Read"] = std::to_string(metrics.bytes);
  lines["Idle Opening"] = time(metrics.time_elapsed_opening);
  lines["Idle Fetching"] = time(metrics.time_elapsed_fetching);
  lines["Metadata Load"] = time(metrics.metadata_load_time);
  lines["Decoding"] = time(metrics.time_elapsed_decoding);
  input.operator_metrics.SetExtraInfo(std::move(lines));
}

void SetExecutionCallbacks(duckdb::TableFunction& function) {
  function.init_global = [](duckdb::ClientContext& context, duckdb::TableFunctionInitInput& input)
      -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<Execution>(context, input.bind_data->Cast<BoundScan>(), input);
  };
  function.init_local = [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput&,
                           duckdb::GlobalTableFunctionState* execution)
      -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<Puller>(context.client, execution->Cast<Execution>());
  };
  function.function = [](duckdb::ClientContext&, duckdb::TableFunctionInput& input,
                         duckdb::DataChunk& out) { input.local_state->Cast<Puller>().Pull(out); };
  function.get_partition_data = [](duckdb::ClientContext&,
                                   duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<Puller>().batch_index());
  };
  function.get_metrics = [](duckdb::TableFunctionGetMetricsInput& input) {
    const auto& execution = input.global_state->Cast<Execution>();
    ReportScan(execution.reader->metrics(), execution.filters.filter(), input);
  };
}

}  // namespace calve::sql

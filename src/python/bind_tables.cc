#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "calve/aggregate.h"
#include "calve/changes.h"
#include "calve/check.h"
#include "calve/inspect.h"
#include "calve/plan.h"
#include "calve/table.h"
#include "calve/top.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

using Noted = std::pair<Table, std::vector<std::string>>;

arrow::Result<Noted> OpenNoting(const Runtime& runtime, const std::string& location,
                                StorageOptions options) {
  const auto notices = std::make_shared<std::vector<std::string>>();
  options.on_notice = [notices](const std::string& notice) { notices->push_back(notice); };
  ARROW_ASSIGN_OR_RAISE(Table table, Table::Open(runtime, location, options));
  return Noted(std::move(table), *notices);
}

arrow::Result<Rows> ReadMetadataTable(const Table& table, const std::string& name,
                                      const InspectOptions& options, const std::stop_token& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, Inspect(table, name, options));
  Rows rows{reader->schema()};
  while (!stop.stop_requested()) {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::RecordBatch> batch, reader->Next());
    if (!batch) return rows;
    rows.batches.push_back(std::move(batch));
  }
  return arrow::Status::Cancelled("the call was interrupted");
}

arrow::Result<std::vector<Task>> ListTasks(const Scan& scan, std::optional<int64_t> split_size,
                                           const std::stop_token& stop) {
  ARROW_ASSIGN_OR_RAISE(TaskStream stream, StreamTasks(scan, {.split_size = split_size}));
  const std::stop_callback cancel(stop, [&] { stream.Cancel(); });
  std::vector<Task> all;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::vector<Task> tasks, stream.Next());
    if (tasks.empty()) return all;
    std::ranges::move(tasks, std::back_inserter(all));
  }
}

arrow::Result<std::vector<Shard>> MakeShards(const Scan& scan, Planning planning,
                                             const ShardOptions& options) {
  if (planning == Planning::kLazy) return MakeLazyShards(scan, options);
  ARROW_ASSIGN_OR_RAISE(const Plan plan, Plan::Make(scan));
  return plan.Assign(options);
}

using KeyTuples = std::vector<std::tuple<std::string, bool, bool>>;

std::vector<SortKey> SortKeys(const KeyTuples& tuples) {
  std::vector<SortKey> keys;
  for (const auto& [column, descending, nulls_first] : tuples)
    keys.push_back({column, descending, nulls_first});
  return keys;
}

void BindScans(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def_static(
          "make",
          [](const Scan& scan) { return Hold(Interruptibly([=] { return Plan::Make(scan); })); })
      .def("assign", [](const Plan& plan, const ShardOptions& options) {
        return Interruptibly([=] { return plan.Assign(options); });
      });

  nb::class_<Scan>(module, "Scan")
      .def_prop_ro("snapshot_id", &Scan::snapshot_id)
      .def("schema", [](const Scan& scan) { return Rows{scan.schema()}; })
      .def("read",
           [](const Scan& scan, const ReadOptions& options) {
             return StartExecution([=] { return scan.Read(options); });
           })
      .def(
          "check_order",
          [](const Scan& scan, const KeyTuples& keys) {
            ValueOrThrow(ReadTop(scan, SortKeys(keys)));
          },
          nb::call_guard<WithoutGil>())
      .def("read_top",
           [](const Scan& scan, const KeyTuples& keys, const ReadOptions& options) {
             return StartExecution([=] { return ReadTop(scan, SortKeys(keys), options); });
           })
      .def("extreme",
           [](const Scan& scan, const std::string& column, bool is_max, const ReadOptions& read) {
             AggregateOptions options{.count = false};
             (is_max ? options.max : options.min) = {column};
             return StartExecution([=] { return Aggregate(scan, options, read); });
           })
      .def("explain",
           [](const Scan& scan, bool analyze, const ReadOptions& options) {
             const Explanation explanation = Interruptibly([=](const std::stop_token& stop) {
               return Explain(scan, analyze, options, stop);
             });
             return nb::make_tuple(ToText(explanation.text), ToText(explanation.json),
                                   explanation.metrics.ToJson());
           })
      .def(
          "tasks",
          [](const Scan& scan, std::optional<int64_t> split_size) {
            return Interruptibly(
                [=](const std::stop_token& stop) { return ListTasks(scan, split_size, stop); });
          },
          nb::arg("split_size").none())
      .def("shards", [](const Scan& scan, Planning planning, const ShardOptions& options) {
        return Interruptibly([=] { return MakeShards(scan, planning, options); });
      });
}

}  // namespace

void BindTables(nb::module_& module) {
  BindScans(module);

  nb::class_<Table>(module, "Table")
      .def_prop_ro("metadata_location", &Table::metadata_location)
      .def("scan",
           [](const Table& table, const ScanOptions& options) {
             return Hold(Interruptibly([=] { return table.NewScan(options); }));
           })
      .def("inspect",
           [](const Table& table, const std::string& name, const InspectOptions& options) {
             return Interruptibly([=](const std::stop_token& stop) {
               return ReadMetadataTable(table, name, options, stop);
             });
           });

  nb::class_<Changes>(module, "Changes")
      .def_static("make",
                  [](const Table& table, const ChangesOptions& options) {
                    return Hold(Interruptibly([=] { return Changes::Make(table, options); }));
                  })
      .def_prop_ro("from_snapshot_id", &Changes::from_snapshot_id)
      .def_prop_ro("to_snapshot_id", &Changes::to_snapshot_id)
      .def("schema", [](const Changes& changes) { return Rows{changes.schema()}; })
      .def("read", [](const Changes& changes, const ReadOptions& options) {
        return StartExecution([=] { return changes.Read(options); });
      });

  module.def("check", [](const Table& table, const CheckOptions& options, const ReadOptions& read) {
    return StartExecution([=] { return Check(table, options, read); });
  });

  module.def("open_table", [](const Runtime& runtime, const std::string& location,
                              const StorageOptions& options) {
    auto [table, notices] = Interruptibly([=] { return OpenNoting(runtime, location, options); });
    nb::list texts;
    for (const std::string& notice : notices) texts.append(ToText(notice));
    return nb::make_tuple(Hold(std::move(table)), texts);
  });
}

}  // namespace calve::python

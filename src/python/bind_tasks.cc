#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "calve/plan.h"
#include "calve/task.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

Rows ToCell(const std::shared_ptr<arrow::Scalar>& scalar) {
  const auto schema = arrow::schema({arrow::field("value", scalar->type)});
  const auto array = ValueOrThrow(arrow::MakeArrayFromScalar(*scalar, 1));
  return {schema, {arrow::RecordBatch::Make(schema, 1, {array})}};
}

// None, or the value and whether it is exact.
template <typename Value, typename Convert = std::identity>
nb::object ToFigure(const Estimate<Value>& estimate, Convert convert = {}) {
  if (estimate.precision == Precision::kAbsent) return nb::none();
  return nb::make_tuple(convert(estimate.value), estimate.precision == Precision::kExact);
}

nb::tuple ToFigures(const Statistics& statistics) {
  nb::list columns;
  for (const ColumnStatistics& column : statistics.columns) {
    columns.append(nb::make_tuple(column.name, ToFigure(column.null_count),
                                  ToFigure(column.min, ToCell), ToFigure(column.max, ToCell)));
  }
  return nb::make_tuple(ToFigure(statistics.rows), ToFigure(statistics.bytes), columns);
}

}  // namespace

void BindTasks(nb::module_& module) {
  const nb::call_guard<WithoutGil> without_gil;

  nb::class_<Task>(module, "Task")
      .def_static(
          "from_json", [](std::string_view json) { return ValueOrThrow(Task::FromJson(json)); },
          without_gil)
      .def("to_json", &Task::ToJson, without_gil)
      .def_prop_ro("uri", &Task::uri)
      .def_prop_ro("file_size", &Task::file_size)
      .def_prop_ro("start", &Task::start)
      .def_prop_ro("length", &Task::length)
      .def_prop_ro("delete_uris", &Task::delete_uris);

  module.def("run_tasks", [](std::vector<Task> tasks, const Runtime& runtime,
                             const StorageOptions& storage, const ReadOptions& read) {
    return StartExecution([=, tasks = std::move(tasks)] {
      return RunTasks(runtime, tasks, {.storage = storage, .read = read});
    });
  });

  nb::class_<Shard>(module, "Shard")
      .def_static(
          "from_json", [](std::string_view json) { return ValueOrThrow(Shard::FromJson(json)); },
          without_gil)
      .def("to_json", &Shard::ToJson, without_gil)
      .def_prop_ro("index", &Shard::index)
      .def_prop_ro("count", &Shard::count)
      .def_prop_ro("is_lazy", &Shard::is_lazy)
      .def("groups", &Shard::groups)
      .def("manifest_uris", &Shard::manifest_uris)
      .def("schema", [](const Shard& shard) { return Rows{ValueOrThrow(shard.schema())}; })
      .def("statistics",
           [](const Shard& shard) { return ToFigures(ValueOrThrow(shard.statistics())); })
      .def("run", [](const Shard& shard, const Runtime& runtime, const StorageOptions& storage,
                     const ReadOptions& read) {
        return StartExecution(
            [=] { return shard.Run(runtime, {.storage = storage, .read = read}); });
      });
}

}  // namespace calve::python

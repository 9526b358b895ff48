#pragma once

#include <arrow/record_batch.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "calve/reader.h"
#include "python/background.h"

// The private module `calve._calve`, which python/calve/_calve.pyi describes. Defaults, checks of
// arguments and documentation are in the Python package.
namespace calve::python {

namespace nb = nanobind;

/// Batches in memory, which Python takes through the C stream interface.
struct Rows {
  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector batches;
};

/// Gives an execution's metrics without keeping it running, as its `Feed` does.
struct Execution {
  std::shared_ptr<Reader> reader;
};

template <typename Value>
std::shared_ptr<Value> Hold(Value value) {
  return HoldInProcess(std::make_unique<Value>(std::move(value)));
}

/// Calls `start`, which gives a reader and may block.
template <typename Start>
std::shared_ptr<Execution> StartExecution(Start start) {
  return Hold(Execution{Interruptibly(std::move(start))});
}

void BindExpressions(nb::module_& module);
void BindOptions(nb::module_& module);
void BindBatches(nb::module_& module);
void BindTasks(nb::module_& module);
void BindTables(nb::module_& module);
void BindFollow(nb::module_& module);
void BindCatalogs(nb::module_& module);
void BindFlight(nb::module_& module);
void BindSql(nb::module_& module);

}  // namespace calve::python

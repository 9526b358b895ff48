#include <nanobind/stl/variant.h>

#include "calve/changes.h"
#include "calve/check.h"
#include "python/bindings.h"

namespace calve::python {

void BindChangesAndCheck(nb::module_& module) {
  nb::class_<ChangesOptions>(module, "ChangesOptions")
      .def(nb::init<>())
      .def_rw("from_snapshot", &ChangesOptions::from)
      .def_rw("to_snapshot", &ChangesOptions::to)
      .def_rw("key", &ChangesOptions::key)
      .def_rw("columns", &ChangesOptions::columns)
      .def_rw("filter", &ChangesOptions::filter)
      .def_rw("timezone", &ChangesOptions::timezone)
      .def_rw("prune", &ChangesOptions::prune)
      .def_rw("change_column", &ChangesOptions::change_column)
      .def_rw("spill_directory", &ChangesOptions::spill_directory);

  nb::class_<Changes>(module, "Changes")
      .def_static(
          "make",
          [](const Table& table, const ChangesOptions& options) {
            return Hold(ValueOrThrow(Changes::Make(table, options)));
          },
          nb::call_guard<WithoutGil>())
      .def_prop_ro("from_snapshot_id", &Changes::from_snapshot_id)
      .def_prop_ro("to_snapshot_id", &Changes::to_snapshot_id)
      .def("schema", [](const Changes& changes) { return Rows{changes.schema()}; })
      .def("read", [](const Changes& changes, const ReadOptions& options) {
        return StartExecution([=] { return changes.Read(options); });
      });

  nb::class_<CheckOptions>(module, "CheckOptions")
      .def(nb::init<>())
      .def_rw("snapshot_id", &CheckOptions::snapshot_id)
      .def_rw("ref", &CheckOptions::ref)
      .def_rw("as_of", &CheckOptions::as_of)
      .def_rw("timezone", &CheckOptions::timezone)
      .def_rw("prune", &CheckOptions::prune);

  module.def("check", [](const Table& table, const CheckOptions& options, const ReadOptions& read) {
    return StartExecution([=] { return Check(table, options, read); });
  });
}

}  // namespace calve::python

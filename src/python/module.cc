#include "calve/runtime.h"
#include "python/bindings.h"

NB_MODULE(_calve, module) {
  using namespace calve::python;
  // A daemon thread or another library may well hold a reader until the process ends.
  nanobind::set_leak_warnings(false);
  WatchForkAndExit();
  TranslateFailures();
  module.attr("VERSION") = calve::Version();
  BindExpressions(module);
  BindOptions(module);
  BindBatches(module);
  BindTasks(module);
  BindTables(module);
  BindFollow(module);
  BindCatalogs(module);
  BindFlight(module);
  BindSql(module);
}

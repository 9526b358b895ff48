#include <nanobind/stl/variant.h>

#include "calve/changes.h"
#include "calve/check.h"
#include "calve/inspect.h"
#include "calve/options.h"
#include "calve/plan_options.h"
#include "calve/runtime.h"
#include "python/bindings.h"
#include "python/key_callback.h"

namespace calve::python {
namespace {

template <typename Options>
nb::class_<Options> BindSnapshotChoice(nb::module_& module, const char* name) {
  return nb::class_<Options>(module, name)
      .def(nb::init<>())
      .def_rw("snapshot_id", &Options::snapshot_id)
      .def_rw("ref", &Options::ref)
      .def_rw("as_of", &Options::as_of)
      .def_rw("timezone", &Options::timezone);
}

void BindRuntime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      .def_static(
          "make",
          [](int threads, int64_t memory_limit, bool cache, std::string cache_dir,
             int64_t cache_size, nb::object unwrap_key) {
            return Hold(Runtime({.memory_limit = memory_limit,
                                 .threads = threads,
                                 .cache = cache,
                                 .cache_dir = std::move(cache_dir),
                                 .cache_size = cache_size,
                                 .unwrap_key = KeyCallback(std::move(unwrap_key))}));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro("threads", &Runtime::threads)
      .def_prop_ro("memory_limit", &Runtime::memory_limit)
      .def_prop_ro("memory_in_use", &Runtime::memory_in_use);
}

}  // namespace

void BindOptions(nb::module_& module) {
  BindRuntime(module);

  nb::class_<StorageOptions>(module, "StorageOptions")
      .def(nb::init<>())
      .def_rw("properties", &StorageOptions::properties)
      .def_rw("catalog", &StorageOptions::catalog)
      .def("relocate", [](StorageOptions& options, std::string from, std::string to) {
        options.relocations.push_back({std::move(from), std::move(to)});
      });

  BindSnapshotChoice<ScanOptions>(module, "ScanOptions")
      .def_rw("columns", &ScanOptions::columns)
      .def_rw("filter", &ScanOptions::filter)
      .def_rw("limit", &ScanOptions::limit)
      .def_rw("since_snapshot_id", &ScanOptions::since_snapshot_id)
      .def_rw("since_ref", &ScanOptions::since_ref)
      .def_rw("skip_overwrites", &ScanOptions::skip_overwrites)
      .def_rw("prune", &ScanOptions::prune);

  BindSnapshotChoice<InspectOptions>(module, "InspectOptions")
      .def_rw("columns", &InspectOptions::columns)
      .def_rw("filter", &InspectOptions::filter)
      .def_rw("limit", &InspectOptions::limit);
  BindSnapshotChoice<CheckOptions>(module, "CheckOptions")
      .def_rw("prune", &CheckOptions::prune)
      .def_rw("deep", &CheckOptions::deep);

  nb::class_<ChangesOptions>(module, "ChangesOptions")
      .def(nb::init<>())
      .def_rw("from_snapshot", &ChangesOptions::from)
      .def_rw("to_snapshot", &ChangesOptions::to)
      .def_rw("by_commit", &ChangesOptions::by_commit)
      .def_rw("key", &ChangesOptions::key)
      .def_rw("columns", &ChangesOptions::columns)
      .def_rw("filter", &ChangesOptions::filter)
      .def_rw("timezone", &ChangesOptions::timezone)
      .def_rw("prune", &ChangesOptions::prune)
      .def_rw("change_column", &ChangesOptions::change_column)
      .def_rw("spill_directory", &ChangesOptions::spill_directory);

  nb::enum_<Planning>(module, "Planning")
      .value("lazy", Planning::kLazy)
      .value("eager", Planning::kEager);

  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("threads", &ReadOptions::threads)
      .def_rw("open_ahead", &ReadOptions::open_ahead)
      .def_rw("planning", &ReadOptions::planning)
      .def_rw("ordered", &ReadOptions::ordered)
      .def_rw("collects", &ReadOptions::collects)
      .def_rw("full_batches", &ReadOptions::full_batches)
      .def_rw("slice_rows", &ReadOptions::slice_rows)
      .def_rw("spill_directory", &ReadOptions::spill_directory)
      .def_rw("batch_size", &ReadOptions::batch_size);

  nb::enum_<Assignment>(module, "Assignment")
      .value("greedy", Assignment::kGreedy)
      .value("round_robin", Assignment::kRoundRobin)
      .value("rendezvous", Assignment::kRendezvous);

  nb::class_<ShardOptions>(module, "ShardOptions")
      .def(nb::init<>())
      .def_rw("shards", &ShardOptions::shards)
      .def_rw("partitions", &ShardOptions::partitions)
      .def_rw("assignment", &ShardOptions::assignment)
      .def_rw("split", &ShardOptions::split)
      .def_rw("names", &ShardOptions::names);
}

}  // namespace calve::python

#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "calve/options.h"
#include "calve/table.h"
#include "catalog/open.h"
#include "io/store.h"
#include "plan/planner.h"
#include "runtime/resources.h"

namespace calve::scan {

/// What stands behind a `Table`. Immutable.
struct TableState {
  std::shared_ptr<runtime::Resources> resources;
  Properties properties;
  catalog::LoadedTable loaded;
  /// Applies the table's relocations.
  std::shared_ptr<io::Store> store;
  task::CatalogTable origin;
  plan::PlanElsewhere planner;
  stream::CacheScope cache_scope;
  encryption::Unwrap unwrap;
  std::optional<catalog::Renewal> renewal;

  static Table AsTable(std::shared_ptr<const TableState> state) { return Table(std::move(state)); }

  stream::Execution NewExecution() const {
    stream::Execution execution(resources, store);
    execution.cache_scope = cache_scope;
    execution.keys = std::make_shared<encryption::Keyring>(unwrap, loaded.metadata);
    return execution;
  }
};

std::shared_ptr<const TableState> MakeTableState(std::shared_ptr<runtime::Resources> resources,
                                                 catalog::OpenedTable opened);

/// `table` with all of its snapshots, which a catalog may have left out at first. May block.
Result<Table> WithHistory(const Table& table);

/// What stands behind a `Scan`. Immutable.
struct ScanState {
  std::shared_ptr<const TableState> table;
  plan::PlanRequest request;
  std::shared_ptr<arrow::Schema> schema;
};

/// What the tasks of a scan with these options share.
Result<task::ScanContextPtr> MakeContext(const TableState& table,
                                         const plan::SnapshotChoice& choice,
                                         const ScanOptions& options);

/// The options' filter, with `now()` as of this call.
Result<expr::ExprPtr> BindFilter(const ScanOptions& options, const format::Schema& schema);

}  // namespace calve::scan

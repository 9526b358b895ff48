#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "calve/changes.h"
#include "changes/route.h"
#include "changes/state.h"

namespace calve::changes {

/// What stands behind a `Changes`: comparisons that are read one after the other. Immutable once
/// shared.
struct Series {
  /// Checks the options, but for their snapshots, and gives a series with no hops.
  static Result<Series> Bind(const Table& table, const format::SchemaPtr& schema,
                             const ChangesOptions& options);

  Changes Share() && { return Changes(std::make_shared<const Series>(std::move(*this))); }

  /// Names no snapshots.
  std::shared_ptr<const ChangesState> bound;
  RouteOptions route;
  /// That of `bound`; by commit, with the commit's columns.
  std::shared_ptr<arrow::Schema> schema;

  SnapshotId from;
  SnapshotId to;
  std::vector<Hop> hops;
  int64_t first_ordinal = 0;
};

/// Those that a series by commit adds.
const arrow::FieldVector& CommitFields();

/// One execution. Nothing is read before the first `ReadNext`.
std::shared_ptr<Reader> MakeSeriesReader(const std::shared_ptr<const Series>& series,
                                         const ReadOptions& options);

}  // namespace calve::changes

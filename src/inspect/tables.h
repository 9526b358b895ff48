#pragma once

#include "inspect/rows.h"
#include "plan/planner.h"
#include "stream/execution.h"

namespace calve::inspect {

/// What a metadata table describes.
struct Subject {
  format::TableMetadataPtr table;
  plan::SnapshotChoice choice;
  stream::Execution execution;
};

// From the table's metadata alone.
Result<TableReader> SchemaTable(const Subject& subject);
Result<TableReader> SnapshotsTable(const Subject& subject);
Result<TableReader> HistoryTable(const Subject& subject);
Result<TableReader> RefsTable(const Subject& subject);
Result<TableReader> PropertiesTable(const Subject& subject);

// From the chosen snapshot's manifests. Each blocks for the manifest list.
Result<TableReader> ManifestsTable(const Subject& subject);
Result<TableReader> FilesTable(const Subject& subject);
Result<TableReader> PartitionsTable(const Subject& subject);

}  // namespace calve::inspect

#pragma once

#include "inspect/rows.h"
#include "plan/planner.h"
#include "stream/execution.h"

namespace calve::inspect {

/// What a metadata table describes.
struct Subject {
  format::TableMetadataPtr table;
  std::string metadata_location;
  plan::SnapshotChoice choice;
  stream::Execution execution;
  /// Whether the reader may stop after a few rows.
  bool has_limit = false;
};

// From the table's metadata alone.
Result<Source> SummaryTable(const Subject& subject);
Result<Source> SchemaTable(const Subject& subject);
Result<Source> SnapshotsTable(const Subject& subject);
Result<Source> HistoryTable(const Subject& subject);
Result<Source> MetadataLogTable(const Subject& subject);
Result<Source> RefsTable(const Subject& subject);
Result<Source> PropertiesTable(const Subject& subject);

enum class Span : uint8_t { kChosenSnapshot, kAllSnapshots };

/// Which entries a table of files has. A manifest that several snapshots share counts once.
struct EntryChoice {
  Span span = Span::kChosenSnapshot;
  bool of_data = true;
  bool of_deletes = true;
  /// Such a table is one of entries, with the file in a struct.
  bool includes_deleted = false;
};

// From manifest lists and manifests.
Source ManifestsTable(const Subject& subject, Span span);
Source FilesTable(const Subject& subject, EntryChoice choice);
Result<Source> PartitionsTable(const Subject& subject);

}  // namespace calve::inspect

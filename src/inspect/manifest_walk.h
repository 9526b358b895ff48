#pragma once

#include <memory>
#include <vector>

#include "inspect/tables.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"

namespace calve::inspect {

/// The manifest lists of some snapshots, in order. Not thread-safe.
class ListWalk {
 public:
  struct List {
    int64_t snapshot_id = 0;
    std::vector<format::ManifestFile> manifests;
  };

  ListWalk(Subject subject, Span span);

  /// The next that has a manifest, and an empty one at the end. Blocks.
  Result<List> Next();

 private:
  Status Start();

  const Subject subject_;
  std::vector<const format::Snapshot*> snapshots_;
  size_t next_ = 0;
  /// Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<std::vector<format::ManifestFile>>> stream_;
};

/// The entries of some manifests, in order. Not thread-safe.
class EntryWalk {
 public:
  /// Blocks for the manifest lists.
  static Result<std::shared_ptr<EntryWalk>> Open(const Subject& subject, EntryChoice choice,
                                                 bool with_metrics);

  /// The next few, and none at the end. Blocks.
  Result<std::vector<plan::Entry>> Next();

 private:
  format::TableMetadataPtr table_;
  std::vector<format::ManifestFile> manifests_;
  plan::EntryPrograms programs_;
  /// Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<plan::Entries>> stream_;
};

}  // namespace calve::inspect

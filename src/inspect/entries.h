#pragma once

#include <memory>
#include <vector>

#include "inspect/tables.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"

namespace calve::inspect {

/// The data and delete manifests of the chosen snapshot. Blocks.
Result<std::vector<format::ManifestFile>> ManifestsOf(const Subject& subject);

/// The live data and delete files of the chosen snapshot, in order. Not thread-safe.
class Entries {
 public:
  static Result<std::shared_ptr<Entries>> Open(const Subject& subject, bool with_metrics);

  /// The next few, and none at the end.
  Result<std::vector<plan::Entry>> Next();

 private:
  format::TableMetadataPtr table_;
  std::vector<format::ManifestFile> manifests_;
  plan::EntryPrograms programs_;
  // Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<plan::Entries>> stream_;
};

}  // namespace calve::inspect

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "format/content_file.h"
#include "inspect/tables.h"
#include "plan/entry_program.h"
#include "plan/manifest_stream.h"

namespace calve::inspect {

/// The data and delete manifests of the chosen snapshot. Blocks.
Result<std::vector<format::ManifestFile>> ManifestsOf(const Subject& subject);

struct Entry {
  format::ContentFile file;
  std::optional<int64_t> snapshot_id;
};

/// The live data and delete files of the chosen snapshot, in order. Not thread-safe.
class Entries {
 public:
  static Result<std::shared_ptr<Entries>> Open(const Subject& subject, bool with_metrics);

  /// The next few, and none at the end.
  Result<std::vector<Entry>> Next();

 private:
  class Unit;

  format::TableMetadataPtr table_;
  bool with_metrics_ = false;
  std::vector<format::ManifestFile> manifests_;
  plan::EntryPrograms programs_;
  // Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<std::vector<Entry>>> stream_;
};

}  // namespace calve::inspect

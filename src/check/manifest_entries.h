#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "check/report.h"
#include "check/subject.h"
#include "plan/entry_program.h"
#include "plan/manifest_stream.h"

namespace calve::check {

/// Reads the snapshot's manifest list, and reports its faults. Gives whether it is whole. Blocks.
Result<bool> ReadManifestList(const Subject& subject, Report& report,
                              std::vector<format::ManifestFile>& manifests);

struct Entry {
  format::ContentFilePtr file;
  /// Why the entry alone shows that the file cannot be read.
  Status fault;
};

/// The live entries of some manifests, in order, as far as each manifest can be read. Their faults
/// go to the report. Not thread-safe.
class ManifestEntries {
 public:
  /// Reads those of `manifests` that hold deletes, or those that do not. Data files keep the
  /// metrics of `key_ids`, which are sorted. The references must outlive it.
  ManifestEntries(const Subject& subject, Report& report,
                  const std::vector<format::ManifestFile>& manifests, bool of_deletes,
                  std::vector<int32_t> key_ids = {});

  /// Nothing at the end. May block.
  Result<std::optional<Entry>> Next();
  /// Whether every manifest so far was read to its end.
  bool is_whole() const { return is_whole_; }

 private:
  class Unit;
  /// Some entries, or a manifest's end.
  struct Part {
    std::vector<Entry> entries;
    const format::ManifestFile* ended = nullptr;
    Outcome outcome;
  };

  const Subject& subject_;
  Report& report_;
  const std::vector<int32_t> key_ids_;
  plan::EntryPrograms programs_;
  std::shared_ptr<Part> part_ = std::make_shared<Part>();
  size_t next_ = 0;
  bool is_whole_ = true;
  // Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<Part>> stream_;
};

}  // namespace calve::check

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "check/report.h"
#include "check/subject.h"
#include "plan/manifest_stream.h"
#include "plan/manifest_unit.h"

namespace calve::check {

/// Reads the snapshot's manifest list, and reports its faults. Gives whether it is whole. Blocks.
Result<bool> ReadManifestList(const Subject& subject, Report& report,
                              std::vector<format::ManifestFile>& manifests);

/// The live entries of some manifests, in order, as far as each manifest can be read. Their faults
/// go to the report. Not thread-safe.
class ManifestEntries {
 public:
  /// Reads those of `manifests` that hold deletes, or those that do not. The references must
  /// outlive it.
  ManifestEntries(const Subject& subject, Report& report,
                  const std::vector<format::ManifestFile>& manifests, bool of_deletes);

  /// Nothing at the end. May block.
  Result<std::optional<plan::Entry>> Next();
  /// Whether every manifest so far was read to its end.
  bool is_whole() const { return is_whole_; }

 private:
  Report& report_;
  plan::EntryPrograms programs_;
  /// Those that are read, and how each went.
  std::vector<std::pair<const format::ManifestFile*, Outcome>> manifests_;
  size_t current_ = 0;
  /// What the stream gives once the current manifest has its outcome.
  const std::shared_ptr<plan::Entries> end_of_manifest_ = std::make_shared<plan::Entries>();
  std::shared_ptr<plan::Entries> part_ = std::make_shared<plan::Entries>();
  size_t next_ = 0;
  bool is_whole_ = true;
  // Last, since its units refer to the rest.
  std::unique_ptr<plan::ManifestStream<plan::Entries>> stream_;
};

/// Sums over the live entries of a snapshot's manifests. A plain value.
class Totals {
 public:
  void Add(const format::ContentFile& file);

  /// Holds them against the snapshot's summary, which is sound only if every manifest was read.
  /// False where the summary has more, so that files may be lost.
  bool Compare(const Subject& subject, Findings& findings) const;

 private:
  int64_t data_files_ = 0;
  int64_t records_ = 0;
  int64_t delete_files_ = 0;
  int64_t position_deletes_ = 0;
  int64_t equality_deletes_ = 0;
};

}  // namespace calve::check

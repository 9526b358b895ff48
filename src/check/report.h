#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "check/attempt.h"
#include "check/finding.h"
#include "check/reach.h"
#include "check/subject.h"
#include "format/content_file.h"
#include "format/manifest_file.h"

namespace calve::check {

/// A column of which a file's footer shows a value outside the bounds in its manifest.
struct WrongBounds {
  std::string message;
  /// Whether a scan believes those bounds, and so may lose rows.
  bool misleads = false;
};

/// Whether a data or delete file was read without a fault.
bool IsSound(const format::ContentFile& file, const Outcome& outcome,
             const task::ScanContext& context);

/// Turns what became of single files into findings. Not thread-safe.
class Report {
 public:
  explicit Report(const Subject& subject) : subject_(subject), reach_(subject) {}

  /// Each fails where it turns out that the store is out of reach, and may block to learn that.
  Status AddList(const std::string& path, const Outcome& outcome);
  Status AddManifest(const format::ManifestFile& manifest, const Outcome& outcome);
  Status AddFile(const format::ContentFile& file, const Outcome& outcome);
  /// Call it after the last of them.
  Status EndFiles();

  void AddWrongBounds(const format::ContentFile& file, const WrongBounds& bounds);
  /// For a manifest whose files have another sum of rows than its list records.
  void AddUnlistedRows(const format::ManifestFile& manifest, int64_t rows);
  void AddListedTwice(Finding about);
  /// For a list that reads well, but falls short of its snapshot.
  void AddCutList(const std::string& path, const Status& cause);

  /// A finding with only the members that name this file.
  Finding About(const format::ContentFile& file) const;
  static Finding About(const format::ManifestFile& manifest);
  std::string PartitionOf(const format::ContentFile& file) const;

  Findings& findings() { return findings_; }

 private:
  void AddOutcome(Finding about, std::optional<int64_t> recorded_size, const Outcome& outcome);
  void AddWrongRowCount(const format::ContentFile& file, const Outcome& outcome, int64_t recorded,
                        std::string_view recorder, Severity severity);

  const Subject& subject_;
  Findings findings_;
  /// Apart, since leave to read a table's metadata says nothing of its data.
  Reach reach_;
  Reach data_reach_{subject_};
  /// The kinds told of each Puffin file, so that they are not told again for each vector in it.
  std::set<std::pair<std::string, std::string_view>> told_;
};

}  // namespace calve::check

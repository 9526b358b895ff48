#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "check/delete_file.h"
#include "check/report.h"
#include "check/subject.h"

namespace calve::check {

/// A live data file, and the deletes that apply to it.
struct ListedFile {
  /// With no data file.
  static ListedFile Alone(const DeleteFile& deletes) {
    ListedFile listed;
    listed.deletes.push_back(deletes.file);
    return listed;
  }

  format::ContentFilePtr file;
  /// `DeleteFiles::Find` knows each.
  task::DeleteList deletes;
};

/// How far a listing can be relied on, once it has ended.
struct Coverage {
  /// Whether it gave every data file, and could tell the deletes of each.
  bool has_all_data = true;
  /// Whether no delete file is unknown to it.
  bool has_all_deletes = true;
  /// Whether it gave a file once that a scan would read twice.
  bool has_repeats = false;
};

/// The files of a snapshot, from whichever of its manifests can be read, or else from the catalog's
/// plan. What is wrong with the metadata goes to the report. Not thread-safe.
class Listing {
 public:
  /// The arguments must outlive it. Reads nothing yet.
  static std::unique_ptr<Listing> Make(const Subject& subject, DeleteFiles& deletes,
                                       Report& report);

  virtual ~Listing() = default;

  /// Nothing at the end. May block.
  virtual Result<std::optional<ListedFile>> Next() = 0;

  const Coverage& coverage() const { return coverage_; }
  /// Those of the list, each once.
  const std::vector<format::ManifestFile>& manifests() const { return manifests_; }

 protected:
  Coverage coverage_;
  std::vector<format::ManifestFile> manifests_;
};

}  // namespace calve::check

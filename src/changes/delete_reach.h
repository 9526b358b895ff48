#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "format/content_file.h"
#include "format/manifest_file.h"
#include "task/delete_checklist.h"
#include "task/scan_context.h"

namespace calve::changes {

/// The partitions in which two snapshots' delete files differ. Not thread-safe.
class DeleteReach {
 public:
  DeleteReach(const std::vector<format::ContentFilePtr>& from,
              const std::vector<format::ContentFilePtr>& to, task::ScanContextPtr context);

  /// False where a data manifest's list entry shows that it has no file in those partitions.
  bool MayTouch(const format::ManifestFile& manifest) const;

  /// Notes the deletes that were matched to a data file.
  void Meet(const task::DeleteList& deletes);
  /// Whether a differing delete names a data file and has not met it. It may then be recorded under
  /// another partition or spec than that file, which any manifest could hold.
  bool has_strays() const { return !strays_.empty(); }

 private:
  void Add(const format::ContentFilePtr& deletes);

  task::ScanContextPtr context_;
  bool is_global_ = false;
  /// By spec, and then by a key that tells partitions apart.
  std::map<int32_t, std::map<std::string, format::PartitionValues>> partitions_;
  std::unordered_set<format::ContentFilePtr> strays_;
  task::DeleteChecklist met_;
};

}  // namespace calve::changes

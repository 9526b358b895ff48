#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/content_file.h"
#include "format/manifest_file.h"
#include "task/scan_context.h"

namespace calve::changes {

/// The partitions in which two snapshots' delete files differ. Immutable and thread-safe.
class DeleteReach {
 public:
  DeleteReach(const std::vector<format::ContentFilePtr>& from,
              const std::vector<format::ContentFilePtr>& to, task::ScanContextPtr context);

  /// False where a data manifest's list entry shows that its files have the same deletes in both.
  bool MayTouch(const format::ManifestFile& manifest) const;

 private:
  void Add(const format::ContentFile& deletes);

  task::ScanContextPtr context_;
  bool is_global_ = false;
  /// By spec, and then by a key that tells partitions apart.
  std::map<int32_t, std::map<std::string, format::PartitionValues>> partitions_;
  std::set<int32_t> specs_of_position_deletes_;
};

}  // namespace calve::changes

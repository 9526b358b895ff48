#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <string>

#include "check/data_file.h"
#include "check/report.h"

namespace calve::check {

/// Gives the advice, and the verdict. It withholds any advice that a fault leaves in doubt. Not
/// thread-safe.
class Health {
 public:
  /// Both must outlive it.
  Health(const Subject& subject, Report& report);

  void Add(const Examined& examined);
  /// Call it once the `matched` flags of `deletes` are final.
  void Finish(const Listing& listing, DeleteFiles& deletes);

 private:
  struct Amount {
    int64_t files = 0;
    int64_t bytes = 0;

    void Add(int64_t size);
  };
  struct SmallFiles {
    std::string partition;
    Amount amount;
  };

  /// A positive number from the table's properties.
  int64_t Setting(std::string_view key, int64_t otherwise) const;
  void AdviseOnDeletes(DeleteFiles& deletes);
  void AdviseOnSmallFiles();
  void AdviseOnManifests(const std::vector<format::ManifestFile>& manifests);
  void TellLiveRows();
  void GiveVerdict(const Listing& listing, int64_t delete_files);

  const Subject& subject_;
  Report& report_;
  const int64_t target_size_;
  Amount data_;
  int64_t rows_ = 0;
  int64_t live_rows_ = 0;
  bool counted_all_ = true;
  /// By spec and partition, in the order of their first files.
  ankerl::unordered_dense::map<std::string, SmallFiles> small_files_;
};

}  // namespace calve::check

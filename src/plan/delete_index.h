#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "format/content_file.h"
#include "plan/delete_group.h"
#include "task/scan_context.h"

namespace calve::plan {

/// About how much memory a file's description takes.
int64_t FootprintOf(const format::ContentFile& file);

/// Equal for the files of one spec and partition.
std::string PartitionKey(const format::ContentFile& file);

/// Whether a delete file is for one data file, by its own word or by the bounds of its paths.
bool NamesItsDataFile(const format::ContentFile& deletes);

/// Fails where a delete file does not say which keys, or a vector which file, it is for.
Status CheckIsMatchable(const format::ContentFile& deletes);

/// Finds the deletes of a data file by hashing and by range, so that those of other files,
/// partitions and keys cost next to nothing. Immutable once made, and then thread-safe.
class DeleteIndex {
 public:
  /// Each file has its sequence number, and the metrics of its keys or its paths.
  static Result<DeleteIndex> Make(std::vector<format::ContentFilePtr> deletes,
                                  task::ScanContextPtr context);

  /// The fields whose metrics `Match` can use, sorted.
  const std::vector<int32_t>& key_ids() const { return key_ids_; }
  /// Its own memory, without that of the files.
  int64_t bytes() const { return bytes_; }

  /// Fails where the file's deletes contradict each other.
  Result<task::DeleteList> Match(const format::ContentFile& data) const;

 private:
  /// By spec id and equality ids.
  using EqualityGroups = std::map<std::pair<int32_t, std::vector<int32_t>>, DeleteGroup>;
  struct Partition {
    /// Those that name no data file.
    DeleteGroup positions;
    EqualityGroups equalities;
  };

  Status Add(const format::ContentFilePtr& file);
  DeleteGroup::Keys KeysOf(const format::ContentFile& file,
                           const std::vector<int32_t>& equality_ids) const;
  Status MatchPositions(const format::ContentFile& data, const Partition* partition,
                        task::DeleteList& matches) const;
  void MatchEqualities(const format::ContentFile& data, const EqualityGroups& groups,
                       task::DeleteList& matches) const;

  task::ScanContextPtr context_;
  std::vector<int32_t> key_ids_;
  std::vector<const format::Type*> key_types_;
  /// By `io::PlaceOf` their data file, and each by rising sequence number.
  ankerl::unordered_dense::map<std::string, std::vector<format::ContentFilePtr>> by_place_;
  /// The lengths of those keys that came from bounds, and so may be only the start of a path.
  std::set<size_t> bound_lengths_;
  ankerl::unordered_dense::map<std::string, Partition> by_partition_;
  EqualityGroups global_;
  int64_t bytes_ = 0;
};

}  // namespace calve::plan

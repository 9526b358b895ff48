#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/content_file.h"
#include "plan/value_range.h"
#include "task/scan_context.h"

namespace calve::plan {

/// About how much memory a file's description takes.
int64_t FootprintOf(const format::ContentFile& file);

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

  Result<std::vector<format::ContentFilePtr>> Match(const format::ContentFile& data) const;

 private:
  /// What a file's metrics tell of one key.
  struct KeyBounds {
    /// Its place in `key_ids_`.
    size_t key = 0;
    bool may_have_null = true;
    bool may_have_nan = true;
    bool may_have_value = true;
    ValueRange range;

    bool MayShareValue(const KeyBounds& other) const;
  };
  struct Entry {
    format::ContentFilePtr file;
    int64_t sequence_number = 0;
    /// For position deletes that name no file, one, with the range of their paths.
    std::vector<KeyBounds> keys;
  };
  /// By rising sequence number.
  using Entries = std::vector<Entry>;
  struct Group {
    Entries entries;
    /// None for a few entries. Else one over their paths, or one for each of `key_ids_`.
    std::vector<RangeIndex> indexes;

    /// Visits, in order, the `newer` last entries, less some or all that miss a `range_for(index)`.
    template <typename RangeFor, typename Visit>
    void ForEachCandidate(size_t newer, const RangeFor& range_for, const Visit& visit) const;
  };
  struct Partition {
    Group positions;
    Group equalities;
  };

  Status Add(const format::ContentFilePtr& file);
  template <typename RangeOf>
  void AddIndex(Group& group, const RangeOf& range_of);
  void IndexKeys(Group& group);
  KeyBounds BoundsOfKey(const format::ContentFile& file, size_t key) const;
  Status MatchPositions(const format::ContentFile& data, const Partition* partition,
                        std::vector<format::ContentFilePtr>& matches) const;
  void MatchEqualities(const format::ContentFile& data, const Partition* partition,
                       std::vector<format::ContentFilePtr>& matches) const;

  task::ScanContextPtr context_;
  std::vector<int32_t> key_ids_;
  std::vector<const format::Type*> key_types_;
  /// The keys point into the files.
  ankerl::unordered_dense::map<std::string_view, Entries> by_path_;
  /// The lengths of those keys that came from bounds, and so may be only the start of a path.
  std::set<size_t> bound_lengths_;
  ankerl::unordered_dense::map<std::string, Partition> by_partition_;
  Group global_;
  int64_t bytes_ = 0;
};

}  // namespace calve::plan

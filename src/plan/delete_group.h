#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "format/content_file.h"
#include "plan/value_range.h"
#include "task/delete_list.h"

namespace calve::plan {

/// What a file's metrics tell of one key, or of the paths in a position delete file.
struct KeyBounds {
  bool may_have_null = true;
  bool may_have_nan = true;
  bool may_have_value = true;
  ValueRange range;
};

/// Delete files that make one `task::DeleteList::Pool`, indexed by the bounds of their keys. The
/// search is quick both where few of them reach a data file, and where nearly all do. Thread-safe
/// once indexed.
class DeleteGroup {
 public:
  /// The same keys in the same order, for every file of a group and for the data.
  using Keys = std::vector<KeyBounds>;

  /// Files come by rising sequence number.
  void Add(format::ContentFilePtr file, Keys keys);
  /// Call it once, after the last `Add`. Gives about how much memory the group takes, without that
  /// of its files.
  int64_t Index();

  const std::vector<format::ContentFilePtr>& files() const { return *files_; }

  /// Adds to `matches` the last `newer` files, less those that share no key with the data.
  void Match(size_t newer, const Keys& data, task::DeleteList& matches) const;

 private:
  class Search;

  Keys LinkTree(size_t begin, size_t end);

  std::shared_ptr<std::vector<format::ContentFilePtr>> files_ =
      std::make_shared<std::vector<format::ContentFilePtr>>();
  std::vector<Keys> keys_;
  /// None for a few files, and else one for each key.
  std::vector<RangeIndex> indexes_;
  /// A tree that halves the files until they are few. At the middle of each span is what all its
  /// files have in common: data that shares a key with that, shares one with each of them.
  std::vector<Keys> common_;
};

}  // namespace calve::plan

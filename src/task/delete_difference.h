#pragma once

#include <ankerl/unordered_dense.h>

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "task/delete_list.h"

namespace calve::task {

/// Subtracts lists of delete files by path and offset, in time that goes by their runs and not by
/// their files. It keeps their pools alive. Not thread-safe.
///
/// Each name gets a number when it is first seen, so a pool's files mostly have consecutive ones.
/// So do those of another snapshot's pool, which is mostly the same.
class DeleteDifference {
 public:
  /// The files of `list` that `other` lacks, in their order.
  DeleteList Without(const DeleteList& list, const DeleteList& other);

 private:
  struct Numbered {
    size_t number = 0;
    /// The end of the places from this one on whose numbers are consecutive.
    size_t end = 0;
  };

  size_t NumberOf(const format::ContentFile& file);
  const std::vector<Numbered>& NumbersOf(const DeleteList::Pool& pool);
  /// Calls `visit(run, number)` for each part of the list whose numbers rise by one from `number`.
  template <typename Visit>
  void ForEachStretch(const DeleteList& list, const Visit& visit);

  ankerl::unordered_dense::map<std::string, size_t> numbers_;
  std::unordered_map<DeleteList::Pool, std::vector<Numbered>> pools_;
};

}  // namespace calve::task

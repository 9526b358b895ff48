#pragma once

#include <cstdint>
#include <map>

#include "read/file_format.h"

namespace calve::read {

/// Turns tests of paths into tests of the leaves that one file has shredded them into. Those then
/// pass for ordinary columns, with statistics, a page index, bloom filters and dictionaries. The
/// file must outlive this. Not thread-safe.
class ShreddedLeaves {
 public:
  explicit ShreddedLeaves(const FileReader& file) : file_(file) {}

  /// The same test as `leaf`, which is of `variant`; null where the file's layout gains nothing.
  /// It still has the leaf itself, for the rows whose value did not fit the shredded type.
  expr::ExprPtr Split(const expr::Expr& leaf, const ColumnPlan& variant);

  /// By the id that stands for it, which no field has. Null for any other.
  const ColumnPlan* Find(int32_t id) const {
    const auto found = leaves_.find(id);
    return found == leaves_.end() ? nullptr : &found->second;
  }

 private:
  expr::Term TermOf(const FileColumn& leaf, format::TypePtr type, const ColumnPlan& variant);

  const FileReader& file_;
  std::map<int32_t, ColumnPlan> leaves_;
};

}  // namespace calve::read

#pragma once

#include <arrow/c/abi.h>

#include <algorithm>
#include <span>

#include "base/status.h"

namespace calve {

inline int LevelsOf(const ArrowSchema& field) {
  int below = field.dictionary == nullptr ? 0 : LevelsOf(*field.dictionary);
  for (const ArrowSchema* child : std::span(field.children, field.n_children)) {
    below = std::max(below, LevelsOf(*child));
  }
  return below + 1;
}

/// Refuses a schema that Arrow would not import, where Arrow's own error names no column.
inline Status CheckImportable(const ArrowSchema& schema) {
  constexpr int kMostLevels = 63;
  for (const ArrowSchema* column : std::span(schema.children, schema.n_children)) {
    if (const int levels = LevelsOf(*column); levels > kMostLevels) {
      return Status::NotImplemented("the column ", column->name, " is nested ", levels,
                                    " levels deep, and Arrow's C interface takes at most ",
                                    kMostLevels, "; leave it out, or read it with 'calve scan'");
    }
  }
  return Status::OK();
}

}  // namespace calve

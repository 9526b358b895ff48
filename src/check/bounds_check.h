#pragma once

#include <string>
#include <vector>

#include "format/content_file.h"
#include "read/file_format.h"

namespace calve::check {

/// A column of which a file's footer shows a value outside the bounds in its manifest.
struct WrongBounds {
  std::string message;
  /// Whether a scan believes those bounds, and so may lose rows.
  bool misleads = false;
};

/// `columns` are plans for `file`, of whose leaves those are compared that only structs enclose.
std::vector<WrongBounds> FindWrongBounds(const format::ContentFile& described,
                                         const read::FileReader& file,
                                         const std::vector<read::ColumnPlan>& columns);

}  // namespace calve::check

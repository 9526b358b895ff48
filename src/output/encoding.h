#pragma once

#include <arrow/util/type_fwd.h>

#include <string_view>

#include "base/status.h"
#include "calve/output.h"

namespace calve::output {

/// Output options with nothing left to a default.
struct Encoding {
  OutputFormat format;
  /// Around the whole of a text format; inside Arrow and Parquet.
  arrow::Compression::type codec;

  bool is_text() const {
    return format != OutputFormat::kArrow && format != OutputFormat::kParquet;
  }
};

/// Fills in what `options` leave open from the path's ending, and refuses what cannot be written.
Result<Encoding> ChooseEncoding(const OutputOptions& options, std::string_view path,
                                bool is_terminal);

/// Whether `path` ends in `ending`, which is in lower case, in any letter case.
bool HasEnding(std::string_view path, std::string_view ending);

}  // namespace calve::output

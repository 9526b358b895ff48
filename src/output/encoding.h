#pragma once

#include <arrow/util/type_fwd.h>

#include <string>
#include <string_view>

#include "base/status.h"
#include "calve/output.h"

namespace calve::output {

/// Output options with nothing left to a default. A plain value.
struct Encoding {
  OutputFormat format;
  /// Around the whole of a text format; inside Arrow and Parquet.
  arrow::Compression::type codec;
  bool guard_formulas = false;
  /// Arrow's file format, and not its stream.
  bool arrow_as_file = true;

  bool is_text() const {
    return format != OutputFormat::kArrow && format != OutputFormat::kParquet;
  }
  bool is_compressed_text() const { return is_text() && codec != arrow::Compression::UNCOMPRESSED; }
  /// A table's layout depends on the rows before, and the null format has nothing to encode.
  bool is_parallel() const {
    return format != OutputFormat::kTable && format != OutputFormat::kNull;
  }
  /// Whether text can be compressed piece by piece. Brotli's tools stop after the first stream.
  bool compresses_apart() const { return is_parallel() && codec != arrow::Compression::BROTLI; }
};

/// Fills in what `options` leave open from the path's ending, and refuses what cannot be written.
Result<Encoding> ChooseEncoding(const OutputOptions& options, std::string_view path,
                                bool is_terminal);

/// What a file's name ends in, such as `.csv.gz`.
std::string EndingOf(const Encoding& encoding);

}  // namespace calve::output

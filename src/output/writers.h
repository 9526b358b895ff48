#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <memory>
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

struct Target {
  std::shared_ptr<arrow::io::OutputStream> stream;
  std::shared_ptr<arrow::Schema> schema;
  /// Zero where the stream is no terminal.
  int terminal_width = 0;
};

using MadeWriter = Result<std::unique_ptr<BatchWriter>>;

// One for each format. Each writes to a stream, which it neither flushes nor closes.
MadeWriter MakeTableWriter(const Target& target);
MadeWriter MakeCsvWriter(const Target& target, bool guard_formulas);
MadeWriter MakeJsonLinesWriter(const Target& target);
MadeWriter MakeIpcWriter(const Target& target, bool as_file, arrow::Compression::type codec);
MadeWriter MakeParquetWriter(const Target& target, arrow::Compression::type codec);

}  // namespace calve::output

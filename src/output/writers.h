#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <memory>

#include "base/status.h"
#include "calve/output.h"

// One writer for each format. Each writes to a stream, which it neither flushes nor closes.
namespace calve::output {

struct Target {
  std::shared_ptr<arrow::io::OutputStream> stream;
  std::shared_ptr<arrow::Schema> schema;
  /// Zero where the stream is no terminal.
  int terminal_width = 0;
};

using MadeWriter = Result<std::unique_ptr<BatchWriter>>;

MadeWriter MakeTableWriter(const Target& target);
MadeWriter MakeCsvWriter(const Target& target, bool guard_formulas);
MadeWriter MakeJsonLinesWriter(const Target& target);
MadeWriter MakeIpcWriter(const Target& target, bool as_file, arrow::Compression::type codec);
MadeWriter MakeParquetWriter(const Target& target, arrow::Compression::type codec);

}  // namespace calve::output

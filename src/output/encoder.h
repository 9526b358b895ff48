#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "base/status.h"
#include "output/encoding.h"
#include "output/rows.h"

// Each format has two halves. Its encoder does the costly work, on any number of threads, and knows
// no file. Its assembler puts the results into one file, in order.
namespace calve::output {

/// Encoded rows that can go anywhere in any file of their encoder. Each format derives its own.
struct Piece {
  virtual ~Piece() = default;

  int64_t rows = 0;
  /// The most that it adds to a file, with its part of the file's ending.
  int64_t file_bytes = 0;
  int64_t memory_bytes = 0;
};
using PiecePtr = std::unique_ptr<const Piece>;
using StreamPtr = std::shared_ptr<arrow::io::OutputStream>;

/// Writes one file to a stream, which it need not flush. For one thread at a time.
class Assembler {
 public:
  virtual ~Assembler() = default;

  virtual Status Append(const Piece& piece) = 0;
  virtual Status Finish() = 0;
  /// What it keeps in memory for the file's ending.
  virtual int64_t held_bytes() const { return 0; }
};
using MadeAssembler = Result<std::unique_ptr<Assembler>>;

/// Immutable, so thread-safe. It must outlive its assemblers. The calls of both may throw.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// Encodes the first of `rows`: at least one, and as many as suit the format.
  virtual Result<PiecePtr> Encode(Rows rows) const = 0;
  /// Starts a file, with whatever comes before its rows.
  virtual MadeAssembler Begin(const StreamPtr& stream) const = 0;
};
using MadeEncoder = Result<std::unique_ptr<const Encoder>>;

/// What an encoder is made for. A plain value.
struct Target {
  Encoding encoding;
  std::shared_ptr<arrow::Schema> schema;
  /// Zero where the output is no terminal.
  int terminal_width = 0;
  /// A piece of text ends with the row that reaches this size.
  int64_t text_bytes = 0;
};

/// The piece of CSV and JSON lines, compressed or not.
struct TextPiece final : Piece {
  std::shared_ptr<arrow::Buffer> bytes;
};

MadeEncoder MakeTableEncoder(const Target& target);
/// For CSV and JSON lines.
MadeEncoder MakeTextEncoder(const Target& target);
MadeEncoder MakeIpcEncoder(const Target& target);
MadeEncoder MakeParquetEncoder(const Target& target);
/// Puts the encoding's codec around a text format.
MadeEncoder Compress(std::unique_ptr<const Encoder> text, const Encoding& encoding);

/// All of a file that has no rows.
Result<std::shared_ptr<arrow::Buffer>> EmptyFile(const Encoder& encoder);
/// For any format but the null one.
MadeEncoder MakeEncoder(const Target& target);

}  // namespace calve::output

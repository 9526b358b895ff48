#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "calve/output.h"
#include "output/encoder.h"

namespace calve::output {

/// Takes pieces in order, and writes them out at once. Without `Finish`, no file gets its ending.
/// For one thread at a time. It owns neither its output nor its encoder. Its calls may throw.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual Status Append(const std::string& partition, const Piece& piece) = 0;
  virtual Status Finish() = 0;
};

std::unique_ptr<Sink> MakeFileSink(OutputFile& file, const Encoder& encoder);

/// A plain value.
struct FolderLayout {
  /// Of each file's name.
  std::string ending;
  /// For the pieces of one file. A larger piece gets a file to itself.
  int64_t room = 0;
  /// See `Budget`.
  int64_t endings_bytes = 0;
  /// The only file of a result with no rows.
  std::shared_ptr<arrow::Buffer> empty_file;
};

std::unique_ptr<Sink> MakeFolderSink(OutputFolder& folder, const Encoder& encoder,
                                     FolderLayout layout);

}  // namespace calve::output

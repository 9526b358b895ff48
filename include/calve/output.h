#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace calve {

/// Where bytes go: standard output, a device, a FIFO, or a file that appears only when complete.
///
/// A file is written under a temporary name beside its path, and renamed by `Commit`; until then
/// an older file at the path is untouched. Destroying it without a commit leaves nothing behind.
///
/// Use it from one thread at a time, except for the calls that are marked thread-safe.
class OutputFile {
 public:
  /// An empty path, or "-", means standard output. Touches nothing yet.
  explicit OutputFile(std::string path = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// For a FIFO, waits until it has a reader.
  arrow::Status Open();
  /// Unbuffered. A process that does not ignore SIGPIPE gets it when a pipe has lost its reader.
  arrow::Status Write(std::string_view bytes);
  arrow::Status Commit();
  /// Removes what was not committed, and makes every later call fail. Thread-safe; never waits.
  void Discard();

  /// Empty for standard output.
  const std::string& path() const;
  /// Whether it is a file that `Commit` will put in place. Known once open.
  bool is_staged() const;
  /// Thread-safe. Known once open.
  bool is_terminal() const;
  /// The terminal's width in characters; zero for anything else.
  int terminal_width() const;
  /// Thread-safe.
  int64_t bytes_written() const;
  /// Whether it is an uncommitted pipe or socket that nobody reads any more. Thread-safe.
  bool reader_is_gone() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// docs/cli.md says how each format shows each type. Later releases may add formats.
enum class OutputFormat {
  /// For people; its layout may change.
  kTable,
  kCsv,
  kJsonLines,
  /// The IPC file format in a file whose name does not end in `.arrows`; else an IPC stream.
  kArrow,
  kParquet,
  /// Writes nothing.
  kNull,
};

/// A plain value. Later releases may add members, so set them by name.
struct OutputOptions {
  /// Unset, it follows the path's ending; else it is a table on a terminal and CSV elsewhere.
  std::optional<OutputFormat> format;
  /// `none`, `zstd`, `gzip`, `lz4`, `brotli`, `bz2` or `snappy`, as far as the format allows. Unset
  /// means zstd for Parquet, what the path's ending says for text, and otherwise none.
  std::optional<std::string> compression;
  /// In CSV, put `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = false;

  /// Fails where the options cannot be used for `path`, with no I/O.
  arrow::Status Check(std::string_view path) const;
  /// Whether `path` would get neither Arrow nor Parquet, so that one result can follow another.
  bool IsText(std::string_view path) const;
};

/// Writes batches of one schema in one format, in bounded memory. Use from one thread at a time.
class BatchWriter {
 public:
  /// `file` must be open, and must outlive the writer. A binary format is refused for a terminal.
  static arrow::Result<std::unique_ptr<BatchWriter>> Make(
      OutputFile& file, const std::shared_ptr<arrow::Schema>& schema,
      const OutputOptions& options = {});

  /// Without `Finish`, nothing more is written: partial output is never made to look whole.
  virtual ~BatchWriter() = default;

  /// After a failure, the writer can only be destroyed.
  virtual arrow::Status Write(const arrow::RecordBatch& batch) = 0;
  /// Writes the format's ending. The caller then commits the file.
  virtual arrow::Status Finish() = 0;
};

/// The two buffers of a variant as JSON text, as the text formats write it. Thread-safe.
arrow::Result<std::string> VariantToJson(std::string_view metadata, std::string_view value);

/// `text` made safe for a terminal: control characters, line breaks among them, and bytes that are
/// not UTF-8 become escapes such as `\n` and `\x1b`. Thread-safe.
std::string Printable(std::string_view text);

}  // namespace calve

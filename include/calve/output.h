#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calve/options.h"
#include "calve/reader.h"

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

/// A folder of files that appears only when complete, and never at the cost of another file.
///
/// It is written under a temporary name beside its path, and renamed by `Commit`. Destroying it
/// without a commit leaves nothing behind. It keeps no file open, so it can hold any number.
///
/// Use it from one thread at a time, except for `Discard`.
class OutputFolder {
 public:
  /// Whether `path`, as an output, means a folder.
  static bool IsNamedBy(std::string_view path) { return path.ends_with('/'); }

  /// Touches nothing yet.
  explicit OutputFolder(std::string path);
  /// The folder `name` within `path`, where others may be reading. Its files get their own endings
  /// only in `Commit`, after which they would outlast a loss of power.
  OutputFolder(std::string path, std::string name);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// Refuses a path at which there is anything but an empty folder.
  arrow::Status Open();
  /// Makes an empty file, and the folders that its name holds. The name must be new.
  arrow::Status Create(const std::string& name);
  arrow::Status Append(const std::string& name, std::string_view bytes);
  arrow::Status Commit();
  /// Removes what was not committed, and makes every later call fail. Thread-safe.
  void Discard();

  /// As it was given, with a closing slash.
  const std::string& path() const;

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
  /// Unset, it follows the path's ending; else it is Parquet in a folder, a table on a terminal and
  /// CSV elsewhere.
  std::optional<OutputFormat> format;
  /// `none`, `zstd`, `gzip`, `lz4`, `brotli`, `bz2` or `snappy`, as far as the format allows. Unset
  /// means zstd for Parquet, what the path's ending says for text, and otherwise none.
  std::optional<std::string> compression;
  /// In CSV, put `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = false;

  /// For a folder: top-level columns whose values name Hive-style folders, and are left out of the
  /// files. A name may be in double quotes.
  std::vector<std::string> partition_by;
  /// For a folder: bytes that only a file of one row may pass. Unset means 512 MiB.
  std::optional<int64_t> max_file_size;

  /// The most threads that `BatchWriter::WriteAll` uses. Zero means one for each core.
  int threads = 0;
  /// That of the reader's runtime; zero means its default. A writer holds about the quarter that a
  /// scan leaves and 96 MiB more, with smaller row groups and fewer threads where it must.
  int64_t memory_limit = 0;

  /// Fails where the options cannot be used for `path`, with no I/O.
  arrow::Status Check(std::string_view path) const;
  /// The format that `path` would get, unless `Check` fails.
  OutputFormat FormatFor(std::string_view path, bool is_terminal) const;
  /// Whether `path` would get one stream of text, so that one result can follow another.
  bool IsText(std::string_view path) const;
  /// `read` as it best suits `BatchWriter::WriteAll`, whose threads then do the decoding too.
  ReadOptions Suit(ReadOptions read, std::string_view path) const;
};

/// Writes batches of one schema in one format, in bounded memory. Use from one thread at a time.
class BatchWriter {
 public:
  /// `file` must be open, and must outlive the writer. A binary format is refused for a terminal.
  static arrow::Result<std::unique_ptr<BatchWriter>> Make(
      OutputFile& file, const std::shared_ptr<arrow::Schema>& schema,
      const OutputOptions& options = {});
  /// The same for a folder, whose files' names sort in the order of their rows.
  static arrow::Result<std::unique_ptr<BatchWriter>> Make(
      OutputFolder& folder, const std::shared_ptr<arrow::Schema>& schema,
      const OutputOptions& options = {});

  /// Without `Finish`, nothing more is written: partial output is never made to look whole.
  virtual ~BatchWriter() = default;

  /// Encodes on the caller's thread, and may share the batch's buffers until `Finish`. After a
  /// failure, here or below, the writer can only be destroyed.
  virtual arrow::Status Write(const arrow::RecordBatch& batch) = 0;
  /// Writes every batch of a reader that nothing else reads, in its order. Several threads read,
  /// encode and write, and end with the call. A failure to write cancels the reader. Another reader
  /// may follow, even one that failed; in CSV and Arrow, every row has by then left the writer.
  virtual arrow::Status WriteAll(Reader& reader) = 0;
  /// Writes the format's ending. The caller then commits the file or folder.
  virtual arrow::Status Finish() = 0;
};

/// The two buffers of a variant as JSON text, as the text formats write it, but that a decimal is
/// a number. Thread-safe.
arrow::Result<std::string> VariantToJson(std::string_view metadata, std::string_view value);

/// `text` made safe for a terminal: control characters, line breaks among them, and bytes that are
/// not UTF-8 become escapes such as `\n` and `\x1b`. Thread-safe.
std::string Printable(std::string_view text);

}  // namespace calve

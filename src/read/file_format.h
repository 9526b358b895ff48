#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "calve/options.h"
#include "expr/bounds.h"
#include "read/columns/arrays.h"
#include "read/columns/column_plan.h"
#include "stream/execution.h"
#include "stream/file_bytes.h"

// What a file format supplies. Field ids, defaults, deletes and filtering are done above it.
//
// Nothing here does I/O: a call that returns a `Wait` is made again once `bytes` has what it asked
// for, until it returns nothing. Calls may throw, and their failures need not name the file.
namespace calve::read {

/// What to decode from one file. Immutable, and shared by its row groups.
struct FileProjection {
  /// Top-level columns, each with a source. Two may share one.
  std::vector<ColumnPlan> columns;
  /// The plans, inside `columns`, of the fields that the file has and a filter may test.
  std::unordered_map<int32_t, const ColumnPlan*> tested;
  /// Whether rows must be numbered from the file's start, where that costs more.
  bool needs_positions = false;
};

struct BatchLimits {
  int64_t rows = 0;
  /// Of decoded data, as near as can be told beforehand. One row may always pass it.
  int64_t bytes = 0;
  /// The most rows of a slice.
  int64_t slice_rows = ReadOptions().slice_rows;
};

class EntryVerdicts;

/// What a row group is to have at hand.
struct LoadRequest {
  /// A row that fails this may be left out. Null where nothing may be.
  const expr::ExprPtr* filter = nullptr;
  /// The row group's, wherever there is a filter.
  EntryVerdicts* verdicts = nullptr;
  /// The columns that decide which rows are kept.
  std::span<const size_t> deciding;
  /// Whether those will do for now, if the format thinks it worth putting the others off.
  bool may_defer = false;
  BatchLimits limits;
  /// Rows after so many may be left out.
  int64_t most_rows = INT64_MAX;
  /// Whether the consumer may want only a few rows.
  bool starts_small = false;
  /// If set, rows of the file that are not among these may be left out.
  const RowSet* only_rows = nullptr;
};

class RowGroupReader;

/// The next parts of a row group, in order. They need no more bytes, and can be decoded at once.
struct Slices {
  std::vector<std::unique_ptr<RowGroupReader>> readers;
  bool are_last = true;
};

/// A row group, a slice of one, a stripe or a run of blocks. It is used by one thread at a time,
/// beside others of the same file.
class RowGroupReader {
 public:
  virtual ~RowGroupReader() = default;

  /// Its rows, where they are known before it is read.
  virtual std::optional<RowSpan> rows() const = 0;
  /// What its statistics say of one of the projection's `tested` fields.
  virtual expr::Bounds BoundsOf(const ColumnPlan& /*field*/) const { return {}; }

  /// Asks for what decoding needs. Called before each `NextWindow`. It should not decode.
  virtual Result<std::optional<stream::Wait>> Load(stream::FileBytes& bytes,
                                                   const LoadRequest& request) = 0;

  /// Called after each `Load` that did not wait. If there are any, they are read in its place, and
  /// unless they are the last, it is loaded again for more.
  virtual Slices TakeSlices() { return {}; }

  /// Whether only the deciding columns can be read. A `Load` without `may_defer` brings the others,
  /// and the next window then starts where the current one did.
  virtual bool has_deferred() const { return false; }

  /// Moves on to the next rows, and gives their positions in the file; none at the end. They depend
  /// on nothing but the file, the request, the limits and the rows read so far.
  virtual Result<RowSpan> NextWindow(const BatchLimits& limits) = 0;

  /// The wanted rows of the current window, as the column's `StorageType`. Each column is read at
  /// most once a window, and perhaps not at all.
  virtual Result<ArrayPtr> Read(size_t column, const Selection& selection) = 0;

  /// For when `Read` has failed with a capacity error. If true, then after a `Load` the next window
  /// starts where the current one did, and is shorter.
  virtual bool Shrink() { return false; }
};

/// One data or delete file. Its row groups may outlive it, but not the `schema()` that plans point
/// into, so the caller keeps it alive for them.
class FileReader {
 public:
  virtual ~FileReader() = default;

  /// For an encrypted file, before `Open`.
  virtual Status UseKey(const encryption::FileKey& /*key*/, stream::FileBytes& /*bytes*/,
                        const stream::Execution& /*execution*/) {
    return Status::NotImplemented(
        "Iceberg encrypts only Parquet and Avro files, and this has a key");
  }

  /// Reads the footer or header. On the first call `bytes` is empty and its size is as recorded.
  virtual Result<std::optional<stream::Wait>> Open(stream::FileBytes& bytes) = 0;

  /// The root struct.
  virtual const FileColumn& schema() const = 0;
  /// Of the whole file, where the footer says.
  virtual std::optional<int64_t> row_count() const = 0;
  /// The total that the footer gives beside its row groups' counts, which overrule it.
  virtual std::optional<int64_t> stated_row_count() const { return row_count(); }
  /// What the footer says of a leaf that only structs enclose, over the whole file.
  virtual expr::Bounds BoundsOf(const ColumnPlan& /*field*/) const { return {}; }
  /// The type of the values in a variant's `typed_value` leaf; null where it can hold none.
  virtual format::TypePtr ShreddedType(const FileColumn& /*leaf*/) const { return nullptr; }

  /// Those that the task's range owns, in order. Both arguments outlive them.
  virtual Result<std::vector<std::unique_ptr<RowGroupReader>>> RowGroups(
      const task::ScanTask& task, const FileProjection& projection) = 0;
};

Result<std::unique_ptr<FileReader>> MakeFileReader(format::FileFormat format,
                                                   const stream::Execution& execution);

}  // namespace calve::read

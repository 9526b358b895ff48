#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "read/parquet/levels.h"
#include "read/parquet/page_source.h"
#include "read/parquet/to_plain.h"
#include "read/parquet/value_decoder.h"

namespace calve::read::parquet_format {

/// The records that start in a page, and whether the rest of an earlier one comes before them.
struct Records {
  int64_t count = 0;
  bool continues = false;
};

/// Passes over the data page that `pages` has just peeked at.
Result<Records> TakeRecords(const parquet::ColumnDescriptor& leaf, PageSource& pages);

Status SecondDictionary();

/// Reads one column chunk, forward only. Not thread-safe.
class LeafReader {
 public:
  /// `leaf` must outlive this. Without `values`, only levels are read.
  LeafReader(const parquet::ColumnDescriptor& leaf, ChunkBytes chunk,
             std::unique_ptr<ValueDecoder> values);

  /// Reads the dictionary, if there is one. Call it before `Read`; again, it does nothing.
  Status Start();

  /// Reads the wanted rows from `first_row` of the row group on, into `levels()` and `values()`. A
  /// leaf inside a list or map takes only a selection of all rows.
  Status Read(int64_t first_row, Selection rows);

  /// A `Read` that would give more than about this many bytes fails with a capacity error.
  void LimitBatch(int64_t bytes, int64_t bytes_per_entry);
  /// About how many the next `Read` of a list gives, so that its values need not move as they grow.
  void ExpectEntries(double entries) { expected_entries_ = static_cast<int64_t>(entries); }

  const Levels& levels() const { return levels_; }
  ValueDecoder* values() { return values_.get(); }
  bool is_repeated() const { return max_repetition_ > 0; }

 private:
  Status SeekTo(int64_t row);
  Result<const PageHeader*> PeekDataPage();
  Status StartPage();
  Status StartValues(const PageHeader& header, Bytes bytes);
  Status AppendValues(const Selection& values);

  Status ReadFlat(Selection rows);
  Status ReadFlatRun(const Selection& rows);
  Status ReadRecords(int64_t count, bool keep);
  Result<bool> FillLookahead(bool at_last_record);

  const parquet::ColumnDescriptor& leaf_;
  const uint8_t max_definition_;
  const uint8_t max_repetition_;
  PageSource pages_;
  std::unique_ptr<ValueDecoder> values_;
  bool started_ = false;

  /// The next row to read.
  int64_t row_ = 0;
  /// Entries of the page whose levels are not yet decoded.
  int64_t left_in_page_ = 0;
  RleDecoder definitions_;
  RleDecoder repetitions_;
  PlainRewriter rewriter_;
  /// Values of the rewriter's last piece that are not yet consumed. Nothing where it has no part in
  /// the page.
  std::optional<int64_t> left_in_piece_;
  int64_t most_entries_ = INT32_MAX;
  int64_t expected_entries_ = 0;

  /// Levels decoded but not yet consumed: a record's end shows only at the next one's start.
  Levels lookahead_;
  int64_t lookahead_used_ = 0;
  std::vector<uint32_t> picks_;
  Levels levels_;
};

}  // namespace calve::read::parquet_format

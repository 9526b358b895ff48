#pragma once

#include <arrow/type_fwd.h>

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/common/types/vector.hpp>
#include <duckdb/common/vector/dictionary_vector.hpp>
#include <memory>
#include <vector>

namespace calve::sql {

/// Hands one column of Arrow batches to DuckDB, without a copy where the layouts agree. For one
/// thread: it remembers the last dictionary.
class ColumnConverter {
 public:
  /// The vectors have the `DuckType` of `whole`. The arrays have the type of `read`, or a compact
  /// form of it. Struct fields that `read` lacks become null.
  ColumnConverter(const arrow::Field& whole, const arrow::Field& read);

  /// Fills a vector that was just reset with `count` rows from `start`. It keeps `array` alive.
  void Convert(const std::shared_ptr<arrow::ArrayData>& array, int64_t start, duckdb::idx_t count,
               duckdb::Vector& out);

  /// Some rows of an array, and what their parents say of them.
  struct Rows;

 private:
  void Fill(const Rows& rows, duckdb::Vector& out);
  void FillStruct(const Rows& rows, duckdb::Vector& out);
  void FillList(const Rows& rows, duckdb::Vector& out);
  void FillDictionary(const Rows& rows, duckdb::Vector& out);

  std::string name_;
  bool is_variant_;
  /// For each child of `whole`, its place in `read`, or -1; and a converter for each that has one.
  std::vector<int> child_places_;
  std::vector<ColumnConverter> children_;

  std::shared_ptr<arrow::ArrayData> dictionary_source_;
  duckdb::buffer_ptr<duckdb::DictionaryEntry> dictionary_;
};

/// Cuts a reader's batches into DuckDB's chunks. For one thread.
class ChunkFiller {
 public:
  explicit ChunkFiller(arrow::RecordBatchReader& reader);

  /// Leaves `out` empty at the end.
  void Fill(duckdb::DataChunk& out);

 private:
  arrow::RecordBatchReader& reader_;
  std::vector<ColumnConverter> converters_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t start_ = 0;
};

}  // namespace calve::sql

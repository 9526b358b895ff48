#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "read/columns/constant_column.h"
#include "read/parquet/column_layout.h"
#include "read/parquet/leaf_reader.h"

namespace calve::read::parquet_format {

/// Null for a leaf that is read only for its levels.
std::unique_ptr<ValueDecoder> MakeDecoder(const ColumnLayout::Leaf& leaf);

/// Reads one top-level column of one row group, and rebuilds its nesting from its leaves' levels.
/// Not thread-safe.
class ColumnReader {
 public:
  /// `chunks` has the bytes of each of the layout's leaves. `schema` and `layout` must outlive
  /// this.
  ColumnReader(const FileSchema& schema, const ColumnLayout& layout,
               std::vector<ChunkBytes> chunks);

  /// The most bytes that one dictionary index of a leaf can turn into.
  Result<int64_t> WidestEntry(size_t leaf);
  LeafReader& leaf_reader(size_t leaf) { return leaves_[leaf]; }

  /// The wanted rows from `first_row` of the row group on, which only ever rises.
  Result<ArrayPtr> Read(int64_t first_row, const Selection& rows);

 private:
  using Node = ColumnLayout::Node;

  Result<ArrayPtr> ReadRows(int64_t first_row, const Selection& rows);
  Result<ArrayPtr> Build(const Node& node, int64_t length);
  Result<std::vector<ArrayPtr>> BuildChildren(const Node& node, int64_t length);

  const ColumnLayout& layout_;
  std::vector<LeafReader> leaves_;
  std::map<const Node*, ConstantColumn> constants_;
};

}  // namespace calve::read::parquet_format

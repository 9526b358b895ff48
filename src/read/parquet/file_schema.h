#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "read/columns/file_column.h"

namespace parquet {
class ColumnDescriptor;
class SchemaDescriptor;
}  // namespace parquet

namespace calve::read::parquet_format {

/// How a node of the schema shows in the levels of any leaf below it.
struct NodeLevels {
  /// An entry is one of the node's slots where it repeats at most this deep...
  uint8_t repetition = 0;
  /// ...and is defined at least so far that the nearest list above has an element.
  uint8_t slot_definition = 0;
  /// From here on the parent is not null, and then the node itself. A list has an element from one
  /// level further.
  uint8_t parent_definition = 0;
  uint8_t definition = 0;
  /// The node itself, or the first leaf below it; -1 for a group with none.
  int first_leaf = -1;
};

/// A Parquet schema as `FileColumn`s, with the older ways to write lists and maps resolved.
/// Immutable and thread-safe. The descriptor must outlive it.
class FileSchema {
 public:
  /// Levels are kept in a byte, and each step down adds at most two.
  static constexpr int kMaxDepth = 250;

  static Result<FileSchema> Make(const parquet::SchemaDescriptor& descriptor);

  const FileColumn& root() const { return root_; }
  const NodeLevels& levels(const FileColumn& column) const { return nodes_[column.handle]; }
  const parquet::ColumnDescriptor& leaf(int index) const;

 private:
  class Builder;

  const parquet::SchemaDescriptor* descriptor_ = nullptr;
  FileColumn root_;
  std::vector<NodeLevels> nodes_;
};

}  // namespace calve::read::parquet_format

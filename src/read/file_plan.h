#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "read/columns/field_path.h"
#include "read/file_format.h"

namespace calve::read {

/// The columns that a scan gives. Shared by its tasks as immutable.
struct OutputColumns {
  std::vector<format::Field> fields;
  std::shared_ptr<arrow::Schema> schema;
  /// Fields that a file must hold itself, as an equality delete file must its keys.
  std::vector<int32_t> required_ids;
  /// As `ReadOptions::compact_arrays`.
  bool compact = false;
};

/// Where every value that one task needs comes from: for its output, its filter and its equality
/// deletes. Immutable and thread-safe. The file's schema must outlive it.
struct FilePlan {
  struct Column {
    /// Its place in `projection.columns`, where the file has it.
    std::optional<size_t> stored;
    /// Otherwise every row has this...
    format::TypePtr type;
    format::Literal constant;
    /// ...unless this is set. Then a row without a stored value has `first + step * position`.
    struct Series {
      int64_t first = 0;
      int64_t step = 0;
    };
    std::optional<Series> series;

    /// A variant that is to be cut down, by the places of the children that lead to it.
    struct Cut {
      std::vector<size_t> route;
      KeyTree keys;
    };
    std::vector<Cut> cuts;
  };

  /// A field, `depth` first children below a column.
  struct Place {
    size_t column = 0;
    int depth = 0;
  };

  static Result<std::unique_ptr<FilePlan>> Make(const FileReader& file, const task::ScanTask& task,
                                                const OutputColumns& output,
                                                const std::vector<FieldPath>& key_fields);

  /// The output's columns first, in order.
  std::vector<Column> columns;
  FileProjection projection;
  /// The task's residual, less what the file's footer and its missing columns decide. It may test
  /// the `ShreddedLeaves` of variants.
  expr::ExprPtr filter;
  /// By field id, those that `filter` tests and those in `key_fields`.
  std::unordered_map<int32_t, Place> places;
  /// The columns of `projection` that hold them.
  std::vector<size_t> deciding;
  /// About what the constants among `columns` add to each row.
  int64_t constant_bytes = 0;
};

}  // namespace calve::read

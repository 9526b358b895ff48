#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "read/columns/arrays.h"
#include "read/columns/column_plan.h"
#include "read/parquet/conversion.h"
#include "read/parquet/file_schema.h"

namespace calve::read::parquet_format {

struct Shredding;

/// How one top-level column is put together from a file's leaves. Worked out once a file, and
/// shared by its row groups as immutable.
struct ColumnLayout {
  struct Leaf {
    /// In the file's schema.
    int index = 0;
    /// Unset for a leaf that is read only for its levels.
    std::optional<Conversion> conversion;
    KeepsIndices keeps_indices = KeepsIndices::kNever;
  };

  struct Node {
    enum class Kind : uint8_t { kConstant, kLeaf, kStruct, kRepeated, kShreddedVariant };

    Kind kind = Kind::kConstant;
    format::TypePtr type;
    ArrowTypePtr storage;
    bool required = false;
    format::Literal constant;
    NodeLevels levels;
    /// Which of `leaves` holds this node's levels, and a leaf's values.
    size_t leaf = 0;
    /// A shredded variant has one: its group, as a plain struct.
    std::vector<Node> children;
    std::shared_ptr<const Shredding> shredding;
  };

  /// Fails where a leaf cannot be read as the table's type.
  static Result<ColumnLayout> Make(const FileSchema& schema, const ColumnPlan& plan);

  Status Named(const Status& status) const {
    return status.ok() ? status : Within("column \"" + name + "\"", status);
  }

  std::string name;
  Node root;
  std::vector<Leaf> leaves;
};

}  // namespace calve::read::parquet_format

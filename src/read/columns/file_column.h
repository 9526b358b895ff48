#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace calve::read {

/// A node of a data file's schema, in the same terms for every format. A plain value.
struct FileColumn {
  /// A variant is a struct here. A list has one child, and a map two, or its key alone.
  enum class Shape : uint8_t { kLeaf, kStruct, kList, kMap };

  std::string name;
  /// The Iceberg field id, where the writer stored one.
  std::optional<int32_t> id;
  Shape shape = Shape::kLeaf;
  std::vector<FileColumn> children;
  /// The format's own index for this node.
  int32_t handle = 0;

  /// Null where there is none.
  const FileColumn* Child(std::string_view child_name) const {
    for (const FileColumn& child : children) {
      if (child.name == child_name) return &child;
    }
    return nullptr;
  }
};

}  // namespace calve::read

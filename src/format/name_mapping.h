#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace calve::format {

/// Gives a field id to a column of a file that was written without ids. A plain value.
struct MappedField {
  std::optional<int32_t> field_id;
  std::vector<std::string> names;
  std::vector<MappedField> fields;

  bool operator==(const MappedField& other) const = default;
};

using NameMapping = std::vector<MappedField>;

}  // namespace calve::format

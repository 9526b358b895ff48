#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/transform.h"

namespace calve::format {

struct PartitionField {
  int32_t source_id = 0;
  int32_t field_id = 0;
  std::string name;
  Transform transform;
  /// The type of this field's values; unknown where no schema at hand has the source column.
  TypePtr type;
  /// Every source of a transform that takes several, which is always an unknown one. Else empty.
  std::vector<int32_t> source_ids = {};
};

/// The type of a transform's values. `source` is null where no schema at hand has the column.
inline TypePtr PartitionType(const Transform& transform, const Field* source) {
  const bool usable = source != nullptr && !source->type->is_nested();
  return transform.ResultType(usable ? source->type : Primitive(TypeId::kUnknown));
}

/// How files are grouped. Shared as immutable, and so thread-safe.
struct PartitionSpec {
  int32_t spec_id = 0;
  std::vector<PartitionField> fields;

  /// Also true where every field is void.
  bool is_unpartitioned() const {
    return std::ranges::all_of(fields, [](const PartitionField& field) {
      return field.transform.kind == Transform::Kind::kVoid;
    });
  }
};

using PartitionSpecPtr = std::shared_ptr<const PartitionSpec>;
using SpecsById = std::map<int32_t, PartitionSpecPtr>;

/// One value for each field of a spec, in its order.
using PartitionValues = std::vector<Literal>;

}  // namespace calve::format

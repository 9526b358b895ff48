#include "format/partition_spec.h"

#include <algorithm>

namespace calve::format {

TypePtr PartitionType(const Transform& transform, const Field* source) {
  const bool usable = source != nullptr && !source->type->is_nested();
  return transform.ResultType(usable ? source->type : Primitive(TypeId::kUnknown));
}

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(fields, [](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::kVoid;
  });
}

}  // namespace calve::format

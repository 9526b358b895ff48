#include "format/partition_spec.h"

#include <algorithm>

namespace calve::format {

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(fields, [](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::kVoid;
  });
}

}  // namespace calve::format

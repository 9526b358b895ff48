#include "format/content_file.h"

#include <algorithm>

namespace calve::format {

const ColumnMetrics* ContentFile::FindMetrics(int32_t field_id) const {
  const auto found = std::ranges::lower_bound(metrics, field_id, {}, &ColumnMetrics::field_id);
  return found != metrics.end() && found->field_id == field_id ? &*found : nullptr;
}

}  // namespace calve::format

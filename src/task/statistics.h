#pragma once

#include <cstdint>
#include <vector>

#include "calve/plan_options.h"
#include "task/scan_task.h"

namespace calve::task {

// Plain values.

struct ColumnStatistics {
  int32_t field_id = 0;
  Estimate<int64_t> null_count;
  Estimate<format::Literal> min;
  Estimate<format::Literal> max;

  bool operator==(const ColumnStatistics& other) const = default;
};

struct Statistics {
  Estimate<int64_t> rows;
  Estimate<int64_t> bytes;
  /// Only the columns of which something is known.
  std::vector<ColumnStatistics> columns;

  bool operator==(const Statistics& other) const = default;
};

/// The columns that can have statistics: the projected top-level primitives, by rising id.
std::vector<int32_t> MeasuredColumns(const ScanContext& context);

/// Of these tasks alone, all of which have this context.
Statistics Measure(const ScanContext& context, const std::vector<std::vector<ScanTask>>& groups);

/// A sum that stops at the greatest integer, for counts that a damaged table may inflate.
int64_t SaturatingAdd(int64_t left, int64_t right);

}  // namespace calve::task

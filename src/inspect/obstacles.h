#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "inspect/conditions.h"

// Says why a condition did not rule out files. Whether it did is for `plan::Pruner` to say.
namespace calve::inspect {

/// What keeps a file's metrics from ruling it out. Of two, the later is the more worth telling.
enum class Obstacle : uint8_t {
  kAllMatch,
  kOverlap,
  kCountsAllow,
  kOperator,
  kUnusable,
  kNoCounts,
  kNoBounds,
};

struct Blame {
  Obstacle obstacle = Obstacle::kAllMatch;
  int32_t field_id = 0;

  auto operator<=>(const Blame& other) const = default;
};

/// `file` has the metrics of the condition's fields, of which those in `trusted_ids`, which are
/// sorted, can be relied on.
Blame BlameMetrics(const expr::ExprPtr& condition, const format::ContentFile& file,
                   std::span<const int32_t> trusted_ids);

/// For so many files, of `total`.
Reason MetricsReason(Blame blame, int64_t files, int64_t total, const task::ScanContext& context);

/// For files of these specs.
Reason PartitionReason(const expr::ExprPtr& condition, const std::set<int32_t>& spec_ids,
                       const task::ScanContext& context);

}  // namespace calve::inspect

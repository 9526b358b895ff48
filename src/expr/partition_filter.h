#pragma once

#include <memory>
#include <span>

#include "expr/bounds.h"
#include "format/partition_spec.h"

namespace calve::expr {

/// A row filter projected, once, onto the fields of one spec. Immutable and thread-safe.
class PartitionFilter {
 public:
  PartitionFilter(ExprPtr filter, const format::PartitionSpec& spec);

  /// Whether any row may match in partitions whose values have these bounds, one for each field.
  bool MightMatch(std::span<const Bounds> summaries) const;

  /// What is left of the filter for the rows of one partition.
  ExprPtr Residual(const format::PartitionValues& partition) const;

 private:
  struct Projection;
  std::shared_ptr<const Projection> projection_;
};

}  // namespace calve::expr

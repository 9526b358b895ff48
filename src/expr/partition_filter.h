#pragma once

#include <span>
#include <unordered_map>
#include <vector>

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
  /// One leaf of the filter, projected onto the partition field at `position`.
  struct FieldTest {
    size_t position;
    ExprPtr inclusive;
    ExprPtr strict;
  };

  ExprPtr filter_;
  // The terms of projected predicates have the partition field's position for an id.
  ExprPtr inclusive_;
  std::unordered_map<const Expr*, std::vector<FieldTest>> tests_by_leaf_;
};

/// Whether the values of `field` say anything about `term`.
bool CanProject(const Term& term, const format::PartitionField& field);

/// A predicate on the values of `field` that holds for the partition of every row that matches
/// `expr`. Its terms have the id `target_id`. Needs `CanProject` for each term of `expr`.
ExprPtr ProjectInclusive(const ExprPtr& expr, const format::PartitionField& field,
                         int32_t target_id);

/// Likewise, but it holds only for partitions in which every row matches.
ExprPtr ProjectStrict(const ExprPtr& expr, const format::PartitionField& field, int32_t target_id);

}  // namespace calve::expr

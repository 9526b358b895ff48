#pragma once

#include "expr/expr.h"
#include "format/partition_spec.h"

namespace calve::expr {

/// Whether the values of `field` say anything about `term`.
bool CanProject(const Term& term, const format::PartitionField& field);

/// A predicate on the values of `field` that holds for the partition of every row that matches
/// `expr`. Its terms have the id `target_id`. Needs `CanProject` for each term of `expr`.
ExprPtr ProjectInclusive(const ExprPtr& expr, const format::PartitionField& field,
                         int32_t target_id);

/// Likewise, but it holds only for partitions in which every row matches.
ExprPtr ProjectStrict(const ExprPtr& expr, const format::PartitionField& field, int32_t target_id);

}  // namespace calve::expr

#pragma once

#include <orc/Type.hh>
#include <orc/Vector.hh>

#include <map>

#include "read/columns/column_plan.h"
#include "read/columns/constant_column.h"

namespace calve::read::orc_format {

/// Fails where a leaf of the plan cannot be read as the table's type. A plan's source has the ORC
/// column id as its handle.
Status CheckTypes(const ColumnPlan& plan, const orc::Type& root);

/// Copies liborc's batches into Arrow arrays. Not thread-safe.
class BatchConverter {
 public:
  /// The column of `parent`, a struct batch of the type `selected`, that a checked plan reads.
  Result<ArrayPtr> Convert(const ColumnPlan& plan, const orc::Type& selected,
                           const orc::ColumnVectorBatch& parent);

 private:
  Result<ArrayPtr> Child(const ColumnPlan& plan, const orc::Type& parent_type,
                         const orc::ColumnVectorBatch& parent, int64_t length);
  Result<ArrayPtr> Nested(const ColumnPlan& plan, const orc::Type& type,
                          const orc::ColumnVectorBatch& batch, const Validity& validity);

  std::map<const ColumnPlan*, ConstantColumn> constants_;
};

}  // namespace calve::read::orc_format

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

/// Hive 0.11 gave a decimal column no precision, and each of its values a scale of its own. liborc
/// brings them all to one scale, cutting digits off or wrapping round without a word. So such a
/// file is read twice: at scale 0 for the whole parts, and at this one for the fractions.
constexpr int32_t kFullScale = 38;
inline bool IsUnsizedDecimal(const orc::Type& type) {
  return type.getKind() == orc::DECIMAL && type.getPrecision() == 0;
}

/// Copies liborc's batches into Arrow arrays. Not thread-safe.
class BatchConverter {
 public:
  /// The batches are structs of the type `selected`, and all three must outlive this. The second is
  /// null unless there is an unsized decimal.
  BatchConverter(const orc::Type& selected, const orc::ColumnVectorBatch& rows,
                 const orc::ColumnVectorBatch* at_full_scale)
      : selected_(selected), rows_(rows), at_full_scale_(at_full_scale) {}

  /// The column that a checked plan reads, from the rows that the batches now hold.
  Result<ArrayPtr> Convert(const ColumnPlan& plan);

 private:
  Result<ArrayPtr> Child(const ColumnPlan& plan, const orc::Type& parent_type,
                         const orc::ColumnVectorBatch& parent, int64_t length);
  Result<ArrayPtr> Nested(const ColumnPlan& plan, const orc::Type& type,
                          const orc::ColumnVectorBatch& batch, const Validity& validity);

  const orc::Type& selected_;
  const orc::ColumnVectorBatch& rows_;
  const orc::ColumnVectorBatch* at_full_scale_;
  std::map<const ColumnPlan*, ConstantColumn> constants_;
};

}  // namespace calve::read::orc_format

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/variant.h"
#include "read/columns/arrays.h"
#include "read/columns/column_plan.h"
#include "read/parquet/file_schema.h"

// A shredded variant keeps parts of its values in typed columns. It is read as the plain struct
// that it is in the file, and each row is then encoded as one variant value again.
namespace calve::read::parquet_format {

/// One group of `value` and `typed_value`. Immutable once planned.
struct Shredding {
  /// The key that an object holds this group under.
  std::string key;
  /// Children of the group as it is read; -1 for one that the file lacks.
  int value = -1;
  int typed_value = -1;
  /// Of `typed_value`; `kTrue` stands for a boolean.
  format::VariantType type = format::VariantType::kNull;
  int scale = 0;
  /// An object's fields, in the order of `typed_value`'s children, or an array's element.
  std::vector<Shredding> children;
};

struct ShreddedPlan {
  /// A struct whose last child is the metadata.
  ColumnPlan group;
  std::shared_ptr<const Shredding> shredding;
};

/// It leaves out the leaves that can hold none of the variant's `wanted_keys`.
Result<ShreddedPlan> PlanShreddedVariant(const FileSchema& schema, const ColumnPlan& variant);

/// As `FileReader::ShreddedType`.
format::TypePtr TypeOfShreddedLeaf(const FileSchema& schema, const FileColumn& typed);

/// `group` was read by that plan, and has no offset at any level.
Result<ArrayPtr> Unshred(const Shredding& shredding, const arrow::ArrayData& group,
                         const ArrowTypePtr& variant_type);

}  // namespace calve::read::parquet_format

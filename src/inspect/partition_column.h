#pragma once

#include <algorithm>

#include "format/content_file.h"
#include "format/metadata_columns.h"
#include "inspect/rows.h"

namespace calve::inspect {

/// The `partition` column: one struct for every spec. As in Java, a table that was never
/// partitioned has none. Immutable and thread-safe.
class PartitionColumn {
 public:
  explicit PartitionColumn(const format::SpecsById& specs)
      : specs_(specs), type_(format::UnifiedPartitionType(specs)) {}

  Literal ValueOf(const format::ContentFile& file) const {
    std::vector<Literal> values(type_->fields.size());
    const std::vector<format::PartitionField>& fields = specs_.at(file.spec_id)->fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto place = std::ranges::find(
          type_->fields, int64_t{fields[i].field_id} + format::kPartitionFieldIdOffset,
          &format::Field::id);
      if (place == type_->fields.end() || *place->type != *fields[i].type) continue;
      values[place - type_->fields.begin()] = file.partition[i];
    }
    return Literal::Items(std::move(values));
  }

  void InsertInto(Columns& columns, int place) const {
    if (exists()) columns.insert(columns.begin() + place, Column("partition", type_));
  }
  void InsertInto(Row& row, int place, Literal value) const {
    if (exists()) row.insert(row.begin() + place, std::move(value));
  }

 private:
  bool exists() const { return !type_->fields.empty(); }

  format::SpecsById specs_;
  format::TypePtr type_;
};

}  // namespace calve::inspect

#pragma once

#include <vector>

#include "format/content_file.h"
#include "format/schema.h"
#include "inspect/rows.h"

namespace calve::inspect {

/// Java's column `readable_metrics`: a struct for each primitive field, sorted by full name, whose
/// bounds have the field's type. Immutable and thread-safe.
class ReadableMetrics {
 public:
  explicit ReadableMetrics(const format::Schema& schema);

  /// Whether the schema has no primitive field.
  bool empty() const { return leaves_.empty(); }
  format::TypePtr type() const;
  Literal ValueOf(const format::ContentFile& file) const;

 private:
  struct Leaf {
    std::string name;
    int32_t field_id = 0;
    format::TypePtr bound_type;
  };

  void AddLeaves(const std::vector<format::Field>& fields, const std::string& prefix);

  std::vector<Leaf> leaves_;
};

}  // namespace calve::inspect

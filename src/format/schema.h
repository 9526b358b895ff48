#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/status.h"
#include "format/type.h"

namespace calve::format {

class Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

/// A table's columns, indexed by field id at every depth. Immutable and thread-safe. The pointers
/// that it hands out live as long as it does.
class Schema {
 public:
  /// Fails where a field id is repeated.
  static Result<SchemaPtr> Make(std::vector<Field> fields, int32_t schema_id = 0,
                                std::vector<int32_t> identifier_field_ids = {});

  int32_t schema_id() const { return schema_id_; }
  const std::vector<Field>& fields() const { return fields_; }
  const std::vector<int32_t>& identifier_field_ids() const { return identifier_field_ids_; }

  /// Null where there is no such field.
  const Field* Find(int32_t id) const;
  /// The fields from the top-level column down to this one; empty where there is no such field.
  std::vector<const Field*> PathTo(int32_t id) const;
  /// The names of that path, joined by dots.
  std::string FullName(int32_t id) const;

  /// The top-level columns that hold these fields, in the order in which `ids` first reaches each.
  /// A chosen field is whole; the structs above it keep only what leads to a chosen field, and a
  /// map always keeps its key and value. Fails on an id that is not here.
  Result<std::vector<Field>> Select(std::span<const int32_t> ids) const;

 private:
  struct Place {
    const Field* field;
    const Field* parent;
  };
  Schema() = default;
  Status Index(const std::vector<Field>& fields, const Field* parent);

  int32_t schema_id_ = 0;
  std::vector<Field> fields_;
  std::vector<int32_t> identifier_field_ids_;
  std::unordered_map<int32_t, Place> places_;
};

/// Sorted, and each once.
inline std::vector<int32_t> DistinctIds(std::vector<int32_t> ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

/// Gives a field id to a column of a file that was written without ids. A plain value.
struct MappedField {
  std::optional<int32_t> field_id;
  std::vector<std::string> names;
  std::vector<MappedField> fields;

  bool operator==(const MappedField& other) const = default;
};

using NameMapping = std::vector<MappedField>;

}  // namespace calve::format

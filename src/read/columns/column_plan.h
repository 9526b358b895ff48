#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/schema.h"
#include "read/columns/file_column.h"
#include "read/columns/key_tree.h"
#include "task/scan_task.h"

namespace calve::read {

/// Whoever takes a dictionary does work for each entry, which fewer rows would not repay.
inline constexpr int64_t kMaxEntriesPerRow = 2;

/// When a batch that comes wholly from a dictionary keeps its indices.
enum class KeepsIndices : uint8_t { kNever, kIfFewEntries, kAlways };

/// Where one wanted field's values come from, in one file. A plain value; `source` points into the
/// file's schema.
struct ColumnPlan {
  int32_t field_id = 0;
  std::string name;
  format::TypePtr type;
  bool required = false;
  /// Null where the file lacks the field, and every row has `constant`. A source has the field's
  /// shape, but whether a leaf's stored type can be read as `type` is for the format to say.
  const FileColumn* source = nullptr;
  format::Literal constant;
  /// Where there is a source: one for each of the type's fields, or a variant's `metadata` and
  /// `value`. A struct can have a source although none of its children has.
  std::vector<ColumnPlan> children;
  /// Whether any batch of this top-level leaf may be of a type that `IsCompact`.
  bool may_be_compact = false;
  /// Of a leaf, for the filter's sake: it may be a dictionary then, whatever its type and depth.
  KeepsIndices keeps_indices = KeepsIndices::kNever;
  /// Where a variant has these, whatever else it holds may be left out.
  std::optional<KeyTree> wanted_keys;

  /// The failure for a leaf that the file stores as `stored`, which cannot be read as `type`.
  Status Mismatch(std::string_view stored) const;
};

/// Matches a table's fields to one file's columns, by the spec's order: field id, identity
/// partition value, name mapping, initial default, null. Not thread-safe.
class ColumnResolver {
 public:
  /// `root` and `task` must outlive this, and `root` the plans.
  ColumnResolver(const FileColumn& root, const task::ScanTask& task);

  /// `field` is a top-level column, whole or cut down.
  Result<ColumnPlan> Resolve(const format::Field& field);

 private:
  struct Match {
    const FileColumn* column = nullptr;
    bool by_stored_id = false;
    const format::NameMapping* mapping = nullptr;
  };
  using Matches = std::unordered_map<int32_t, Match>;

  Matches MatchChildren(const FileColumn& parent, const format::NameMapping* mapping,
                        const std::vector<format::Field>& all_fields) const;
  Status CheckMatchable(bool has_ids, std::string_view what) const;
  Result<ColumnPlan> ResolveIn(const Matches& matches, const format::Field& field) const;
  Result<ColumnPlan> FromSource(const Match& match, const format::Field& field) const;
  Result<format::Literal> ConstantFor(const format::Field& field,
                                      const format::Literal& given) const;
  bool HoldsPartitionValue(const format::Field& field) const;

  const task::ScanContext& context_;
  task::MissingFieldIds missing_ids_;
  bool file_has_ids_;
  std::unordered_map<int32_t, const format::Literal*> identity_values_;
  Matches top_level_;
};

}  // namespace calve::read

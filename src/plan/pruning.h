#pragma once

#include <ankerl/unordered_dense.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "expr/bounds.h"
#include "expr/partition_filter.h"
#include "format/manifest_file.h"
#include "plan/manifest_reader.h"
#include "task/scan_context.h"

namespace calve::plan {

/// Those of the fields whose metrics in a manifest describe what a scan reads, in the same order.
///
/// A metadata column's values are mostly not stored. And where the table has a name mapping that
/// lacks a field, a file without ids reads as if it lacked the column, whatever was recorded of it.
std::vector<int32_t> WithTrustedMetrics(std::vector<int32_t> field_ids,
                                        const task::ScanContext& context);

/// A scan's filter, ready to be held against manifests and their entries. Where the context forbids
/// pruning, it proves nothing. Immutable and thread-safe.
class Pruner {
 public:
  Pruner(expr::ExprPtr filter, task::ScanContextPtr context);

  /// False where the manifest's list entry shows that it has no live file that could match.
  Result<bool> MightMatch(const format::ManifestFile& manifest) const;
  /// Whether the filter fixes a column's value, and so is likely to pass over most manifests.
  bool IsLookup() const;

 private:
  friend class EntryPruner;

  struct Limited {
    int32_t field_id = 0;
    const format::Type* type = nullptr;
    ValueRange passing;
  };

  expr::ExprPtr filter_;
  task::ScanContextPtr context_;
  /// The filter's fields that metrics can speak of, sorted.
  std::vector<int32_t> field_ids_;
  /// Some or all of those that the filter confines to a range.
  std::vector<Limited> limited_;
  /// Whether the filter tests `_partition` or `_spec_id`, and `_file`.
  bool tests_partition_ = false;
  bool tests_path_ = false;
  /// Only the specs that can prune.
  std::map<int32_t, expr::PartitionFilter> by_spec_;
};

/// What a manifest says of each field of its spec. It has a summary for each.
std::vector<expr::Bounds> SummaryBounds(const format::ManifestFile& manifest,
                                        const format::PartitionSpec& spec);

/// Holds the filter against the entry that one reader stands on. Both must outlive it. Not
/// thread-safe.
class EntryPruner {
 public:
  EntryPruner(const Pruner& pruner, ManifestReader& reader);

  /// A quick test of a data file, by its partition and ranges. It is false only where the verdict
  /// would be, and most files that a filter prunes fail it.
  Result<bool> MightMatch();
  /// What the partition and path of a data file leave of the filter. Valid until the next call.
  Result<const expr::ExprPtr*> Residual();
  /// kFalse where by its metrics no row passes, and kTrue where all do. Changes the reader's loaded
  /// metrics.
  expr::Op VerdictOfMetrics(const expr::ExprPtr& residual);
  /// Whether a delete file's partition may hold a matching row.
  Result<bool> PartitionMightMatch();
  /// Whether an equality delete file, with its keys' metrics loaded, may delete a matching row. Its
  /// other columns say nothing of the rows that it deletes.
  bool KeysMightMatch() const;

 private:
  struct TextHash {
    using is_transparent = void;
    using is_avalanching = void;
    uint64_t operator()(std::string_view text) const {
      return ankerl::unordered_dense::hash<std::string_view>()(text);
    }
  };

  Result<const expr::ExprPtr*> ResidualOfPartition();
  expr::ExprPtr SimplifyByMetrics(const expr::ExprPtr& filter) const;

  const Pruner& pruner_;
  ManifestReader& reader_;
  const expr::PartitionFilter* partition_filter_ = nullptr;
  expr::ExprPtr with_path_;
  /// By encoded partition: a manifest has far fewer of those than files.
  ankerl::unordered_dense::map<std::string, expr::ExprPtr, TextHash, std::equal_to<>> residuals_;
};

}  // namespace calve::plan

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "calve/top.h"
#include "expr/bounds.h"
#include "read/columns/field_path.h"
#include "task/scan_task.h"

namespace calve::scan::top {

struct Key {
  /// Negative where `a` comes first. Either may be null or NaN.
  int Compare(const format::Literal& a, const format::Literal& b) const;
  /// The same where an unknown value comes before all others.
  int CompareHopes(const std::optional<format::Literal>& a,
                   const std::optional<format::Literal>& b) const;
  /// The earliest value that the bounds allow, if they tell.
  std::optional<format::Literal> BestWithin(const expr::Bounds& bounds) const;

  expr::ExprPtr Before(const format::Literal& value) const;
  expr::ExprPtr NotAfter(const format::Literal& value) const;

  expr::Term term;
  read::FieldPath path;
  bool descending = false;
  bool nulls_first = false;
};

/// The keys of one top-N, bound to its scan. Immutable and thread-safe.
class SortOrder {
 public:
  static Result<SortOrder> Bind(const std::vector<SortKey>& keys, const task::ScanContext& context);

  const std::vector<Key>& keys() const { return keys_; }
  /// The fields of those whose metrics in a manifest can be used, sorted.
  const std::vector<int32_t>& measured() const { return measured_; }
  bool measures_every_key() const;

  /// Of two rows, each with a value for every key.
  int Compare(std::span<const format::Literal> a, std::span<const format::Literal> b) const;
  /// The rows that come before this one, and with `or_ties` those that equal it.
  expr::ExprPtr Before(std::span<const format::Literal> row, bool or_ties) const;

  /// Whether its manifest leaves it open that a row of the task passes a filter on the keys.
  bool MayHold(const task::ScanTask& task, const expr::ExprPtr& filter) const;
  /// The tasks' places, by the earliest row that each could hold, and then as they were.
  std::vector<size_t> BestFirst(const std::vector<task::ScanTask>& tasks) const;

 private:
  expr::Bounds BoundsOf(const task::ScanTask& task, const expr::Term& term) const;

  std::vector<Key> keys_;
  std::vector<int32_t> measured_;
};

}  // namespace calve::scan::top

#include "task/statistics.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "expr/bounds.h"
#include "format/literal_binary.h"

namespace calve::task {
namespace {

using format::Literal;
using format::TypeId;

void Weaken(Precision& precision, Precision at_most) { precision = std::min(precision, at_most); }

// Adds the part of a whole file's count that falls to the task's range.
void AddShare(Estimate<int64_t>& sum, const ScanTask& task, std::optional<int64_t> count) {
  if (!count || *count < 0) {
    sum.precision = Precision::kAbsent;
    return;
  }
  const format::Int128 share =
      task.is_whole_file()
          ? *count
          : format::Int128{*count} * task.length / std::max<int64_t>(task.file->file_size, 1);
  sum.value = SaturatingAdd(sum.value, static_cast<int64_t>(share));
}

// Writers cut bytes short, leave NaN out and merge the two zeros; ORC rounds times.
bool HasTightBounds(const format::Type& type, const format::ContentFile& file) {
  if (type.is_timestamp()) return file.format != format::FileFormat::kOrc;
  return type.id < TypeId::kString && !type.is_floating();
}

void Extend(Estimate<Literal>& limit, const Literal& bound, int direction) {
  if (bound.is_null() || bound.is_nan()) {
    limit.precision = Precision::kAbsent;
  } else if (limit.value.is_null() || (bound.Compare(limit.value) < 0) == (direction < 0)) {
    limit.value = bound;
  }
}

void AddFile(ColumnStatistics& column, const format::Type& type, const ScanTask& task) {
  const format::ContentFile& file = *task.file;
  const format::ColumnMetrics* metrics = file.FindMetrics(column.field_id);
  AddShare(column.null_count, task, metrics == nullptr ? std::nullopt : metrics->null_count);

  expr::Bounds bounds = expr::FileBounds(file, column.field_id, type);
  if (!bounds.may_have_value) return;
  const bool comparable = !bounds.lower.is_null() && !bounds.upper.is_null() &&
                          !bounds.lower.is_nan() && !bounds.upper.is_nan();
  // Writers disagree on the order of uuids, and the bounds of the later types are not values.
  const bool ordered = type.id <= TypeId::kBinary && type.id != TypeId::kUuid;
  if (!ordered || (comparable && bounds.lower.Compare(bounds.upper) > 0)) bounds = {};
  Extend(column.min, bounds.lower, -1);
  Extend(column.max, bounds.upper, 1);
  if (!HasTightBounds(type, file)) {
    Weaken(column.min.precision, Precision::kInexact);
    Weaken(column.max.precision, Precision::kInexact);
  }
  // A time that may have been cut to the millisecond was widened.
  if (!bounds.upper.is_null() &&
      bounds.upper != format::LiteralFromBinary(type, *metrics->upper_bound))
    Weaken(column.max.precision, Precision::kInexact);
}

template <typename Value>
void Settle(Estimate<Value>& estimate, Precision at_most) {
  Weaken(estimate.precision, at_most);
  if (estimate.precision == Precision::kAbsent) estimate = {};
}

}  // namespace

int64_t SaturatingAdd(int64_t left, int64_t right) {
  int64_t sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? std::numeric_limits<int64_t>::max() : sum;
}

std::vector<int32_t> MeasuredColumns(const ScanContext& context) {
  std::vector<int32_t> ids;
  for (const int32_t id : context.projection) {
    const std::vector<const format::Field*> path = context.schema->PathTo(id);
    if (path.size() == 1 && !path[0]->type->is_nested()) ids.push_back(id);
  }
  return format::DistinctIds(std::move(ids));
}

Statistics Measure(const ScanContext& context, const std::vector<std::vector<ScanTask>>& groups) {
  constexpr Precision kExact = Precision::kExact;
  Statistics all{{0, kExact}, {0, kExact}, {}};
  std::vector<ColumnStatistics> columns;
  for (const int32_t id : MeasuredColumns(context))
    columns.push_back({id, {0, kExact}, {{}, kExact}, {{}, kExact}});

  Precision precision = kExact;
  for (const std::vector<ScanTask>& group : groups) {
    for (const ScanTask& task : group) {
      if (!task.recorded_rows()) precision = Precision::kInexact;
      AddShare(all.rows, task, task.file->record_count);
      all.bytes.value = SaturatingAdd(all.bytes.value, task.length);
      if (task.file->record_count == 0) continue;
      for (ColumnStatistics& column : columns)
        AddFile(column, *context.schema->Find(column.field_id)->type, task);
    }
  }
  if (context.limit && (all.rows.value > *context.limit || all.rows.precision != kExact)) {
    all.rows.value = std::min(all.rows.value, *context.limit);
    precision = Precision::kInexact;
  }
  Settle(all.rows, precision);
  Settle(all.bytes, precision);
  for (ColumnStatistics& column : columns) {
    Settle(column.null_count, precision);
    for (Estimate<Literal>* limit : {&column.min, &column.max}) {
      Settle(*limit, limit->value.is_null() ? Precision::kAbsent : precision);
    }
    if (column != ColumnStatistics{column.field_id, {}, {}, {}})
      all.columns.push_back(std::move(column));
  }
  return all;
}

}  // namespace calve::task

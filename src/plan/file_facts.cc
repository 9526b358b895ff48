#include "plan/file_facts.h"

#include <optional>
#include <string>
#include <utility>

#include "format/metadata_columns.h"
#include "format/time_units.h"

namespace calve::plan {
namespace {

// Writers cut bounds to this many characters by default, and not all raise the upper one.
constexpr size_t kUsualBoundLength = 16;

expr::Bounds MetricBounds(const format::ContentFile& file, const expr::Term& field) {
  expr::Bounds bounds = expr::FileBounds(file, field.field_id, *field.type);
  const bool may_be_cut =
      field.type->id == format::TypeId::kString || field.type->id == format::TypeId::kBinary;
  if (!may_be_cut || bounds.upper.is_null() || bounds.upper.bytes().size() < kUsualBoundLength) {
    return bounds;
  }
  // Past all that begins with it.
  std::string past = bounds.upper.bytes();
  past.erase(past.find_last_not_of('\xff') + 1);
  if (!past.empty()) past.back() = static_cast<char>(static_cast<unsigned char>(past.back()) + 1);
  bounds.upper = past.empty() ? format::Literal() : format::Literal::Bytes(std::move(past));
  return bounds;
}

bool RulesOut(const expr::Bounds& bounds, const expr::Term& field, const format::Literal& value) {
  const expr::ExprPtr test = value.is_null()  ? expr::Predicate(expr::Op::kIsNull, field)
                             : value.is_nan() ? expr::Predicate(expr::Op::kIsNan, field)
                                              : expr::Predicate(expr::Op::kEq, field, {value});
  return expr::Simplify(test, [&](const expr::Term&) { return bounds; })->op == expr::Op::kFalse;
}

// The first second of a partition by year, month, day or hour.
std::optional<int64_t> FirstSecond(format::Transform::Kind kind, int64_t ordinal) {
  using enum format::Transform::Kind;
  if (kind == kHour) return ordinal * format::kSecondsPerHour;
  if (kind == kDay) return ordinal * format::kSecondsPerDay;
  if (kind != kMonth && kind != kYear) return std::nullopt;
  const int64_t months = kind == kYear ? ordinal * 12 : ordinal;
  return format::DaysFromCivil({1970 + months / 12, static_cast<unsigned>(months % 12) + 1, 1}) *
         format::kSecondsPerDay;
}

void NarrowToPeriod(const format::Transform& transform, const format::Literal& ordinal,
                    const format::Type& type, bool has_nulls, expr::Bounds& bounds) {
  // Releases of Java disagree on the partitions of times before 1970.
  if (!ordinal.is_integer() || ordinal.integer() < 1 || ordinal.integer() >= INT32_MAX ||
      !transform.AppliesTo(type)) {
    return;
  }
  const std::optional<int64_t> start = FirstSecond(transform.kind, ordinal.integer());
  const std::optional<int64_t> end = FirstSecond(transform.kind, ordinal.integer() + 1);
  if (!start || !end || *end > INT64_MAX / format::UnitsPerSecond(type)) return;
  const auto in_units = [&](int64_t seconds) {
    return type.is_timestamp() ? seconds * format::UnitsPerSecond(type)
                               : seconds / format::kSecondsPerDay;
  };
  const auto lower = format::Literal::Integer(in_units(*start));
  const auto upper = format::Literal::Integer(in_units(*end) - 1);
  // Bounds come from the rows, so they overrule a partition that was cut by another zone's days.
  const auto is_outside = [&](const format::Literal& limit) {
    return !limit.is_null() && (limit.Compare(lower) < 0 || limit.Compare(upper) > 0);
  };
  if (is_outside(bounds.lower) || is_outside(bounds.upper) || has_nulls) return;
  if (bounds.lower.is_null()) bounds.lower = lower;
  if (bounds.upper.is_null()) bounds.upper = upper;
  bounds.may_have_null = false;
  bounds.may_have_value = true;
}

}  // namespace

bool IsPartitionColumn(int32_t field_id) {
  return field_id == format::kSpecIdColumnId ||
         (format::IsMetadataColumn(field_id) && field_id < format::kLastUpdatedColumnId);
}

expr::Bounds PartitionColumnBounds(const expr::Term& column, const format::PartitionSpec& spec,
                                   const std::function<expr::Bounds(size_t)>& bounds_at) {
  if (column.field_id == format::kSpecIdColumnId) {
    return expr::Bounds::Exactly(format::Literal::Integer(spec.spec_id));
  }
  expr::Bounds bounds = expr::Bounds::Exactly({});
  for (size_t place = 0; place < spec.fields.size(); ++place) {
    const format::PartitionField& field = spec.fields[place];
    // A v1 table may since have given the id to a field of another type.
    if (field.field_id == column.field_id - format::kPartitionFieldIdOffset &&
        *field.type == *column.type) {
      bounds = bounds_at(place);
    }
  }
  return bounds;
}

expr::Bounds KnownBounds(const format::ContentFile& file, const format::SpecsById& specs,
                         const expr::Term& field) {
  if (field.field_id == format::kFileColumnId) {
    return expr::Bounds::Exactly(format::Literal::Bytes(file.path));
  }
  expr::Bounds bounds = MetricBounds(file, field);
  const auto found = specs.find(file.spec_id);
  if (found == specs.end() || found->second->fields.size() != file.partition.size()) return bounds;
  const format::PartitionSpec& spec = *found->second;
  if (IsPartitionColumn(field.field_id)) {
    return PartitionColumnBounds(
        field, spec, [&](size_t place) { return expr::Bounds::Exactly(file.partition[place]); });
  }
  for (size_t place = 0; place < spec.fields.size(); ++place) {
    const format::PartitionField& partition = spec.fields[place];
    const format::Literal& value = file.partition[place];
    if (partition.source_id != field.field_id) continue;
    if (partition.transform.kind != format::Transform::Kind::kIdentity) {
      const format::ColumnMetrics* metrics = file.FindMetrics(field.field_id);
      const bool has_nulls = metrics != nullptr && metrics->null_count.value_or(0) > 0;
      NarrowToPeriod(partition.transform, value, *field.type, has_nulls, bounds);
    } else if (*partition.type == *field.type) {
      return RulesOut(bounds, field, value) ? expr::Bounds{} : expr::Bounds::Exactly(value);
    }
  }
  return bounds;
}

}  // namespace calve::plan

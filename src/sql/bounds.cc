#include "sql/bounds.h"

#include <arrow/scalar.h>
#include <arrow/type.h>

#include <type_traits>

namespace calve::sql {
namespace {

using duckdb::idx_t;

constexpr int kMostDigits = 18;

// Floats are left out as their bounds ignore NaN, and strings as writers cut their bounds short.
// Deletes make a bound inexact yet leave it sound. But an inexact timestamp may be one that ORC
// rounded.
std::optional<int64_t> SoundBound(const Estimate<std::shared_ptr<arrow::Scalar>>& bound) {
  if (bound.precision == Precision::kAbsent) return std::nullopt;
  const arrow::Scalar& scalar = *bound.value;
  switch (scalar.type->id()) {
    case arrow::Type::INT32:
      return static_cast<const arrow::Int32Scalar&>(scalar).value;
    case arrow::Type::INT64:
      return static_cast<const arrow::Int64Scalar&>(scalar).value;
    case arrow::Type::DATE32:
      return static_cast<const arrow::Date32Scalar&>(scalar).value;
    case arrow::Type::TIMESTAMP:
      if (bound.precision != Precision::kExact) return std::nullopt;
      return static_cast<const arrow::TimestampScalar&>(scalar).value;
    case arrow::Type::DECIMAL128: {
      const int digits = static_cast<const arrow::DecimalType&>(*scalar.type).precision();
      const auto& value = static_cast<const arrow::Decimal128Scalar&>(scalar).value;
      if (digits > kMostDigits || !value.FitsInPrecision(digits)) return std::nullopt;
      return static_cast<int64_t>(value.low_bits());
    }
    default:
      return std::nullopt;
  }
}

template <typename T>
bool AreInRange(duckdb::Vector& vector, idx_t count, const Bounds& bounds) {
  using Unsigned = std::make_unsigned_t<T>;
  const T* values = duckdb::FlatVector::GetData<T>(vector);
  // A loop that vectorises. If neither distance to a bound has its top bit set, and their sum does
  // not either, the value lies between the two.
  const auto min = static_cast<Unsigned>(bounds.min);
  const auto max = static_cast<Unsigned>(bounds.max);
  auto distances = static_cast<Unsigned>(max - min);
  for (idx_t i = 0; i < count; ++i) {
    const auto value = static_cast<Unsigned>(values[i]);
    distances |= static_cast<Unsigned>(value - min) | static_cast<Unsigned>(max - value);
  }
  if (static_cast<T>(distances) >= 0) return true;

  const duckdb::ValidityMask& valid = duckdb::FlatVector::Validity(vector);
  for (idx_t i = 0; i < count; ++i) {
    if ((values[i] < bounds.min || values[i] > bounds.max) && valid.RowIsValid(i)) return false;
  }
  return true;
}

}  // namespace

std::optional<Bounds> Bounds::Of(const Source& source, size_t column) {
  const std::vector<ColumnStatistics>& columns = source.statistics.get().columns;
  if (column >= columns.size()) return std::nullopt;
  const std::optional<int64_t> min = SoundBound(columns[column].min);
  const std::optional<int64_t> max = SoundBound(columns[column].max);
  if (!min || !max) return std::nullopt;
  const Estimate<int64_t>& nulls = columns[column].null_count;
  return Bounds{*min, *max, nulls.precision == Precision::kAbsent || nulls.value > 0};
}

duckdb::BaseStatistics Bounds::ToStatistics(const duckdb::LogicalType& type) const {
  auto statistics = duckdb::BaseStatistics::CreateUnknown(type);
  duckdb::NumericStats::SetMin(statistics, duckdb::Value::Numeric(type, min));
  duckdb::NumericStats::SetMax(statistics, duckdb::Value::Numeric(type, max));
  if (!may_be_null) statistics.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  return statistics;
}

bool Bounds::HoldFor(duckdb::Vector& values, idx_t count) const {
  if (!may_be_null && !duckdb::FlatVector::Validity(values).CheckAllValid(count)) return false;
  switch (values.GetType().InternalType()) {
    case duckdb::PhysicalType::INT16:
      return AreInRange<int16_t>(values, count, *this);
    case duckdb::PhysicalType::INT32:
      return AreInRange<int32_t>(values, count, *this);
    default:
      return AreInRange<int64_t>(values, count, *this);
  }
}

}  // namespace calve::sql

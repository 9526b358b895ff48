#include "sql/arrow_export.h"

#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/hugeint.hpp>
#include <duckdb/common/types/interval.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <limits>

#include "base/c_schema.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::idx_t;
using duckdb::Interval;
using duckdb::LogicalType;

// The fields of a row value have no names, and most formats cannot tell such fields apart.
LogicalType WithFieldNames(const LogicalType& type) {
  auto fields = duckdb::StructType::GetChildTypes(type);
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i].first = duckdb::Identifier('v' + std::to_string(i + 1));
  return LogicalType::STRUCT(std::move(fields));
}

// Left to DuckDB, a time would lose its zone, a large UHUGEINT would turn negative, and bits and
// big numbers would come as DuckDB stores them.
LogicalType StandIn(const LogicalType& type) {
  switch (type.id()) {
    case duckdb::LogicalTypeId::TIME_TZ:
    case duckdb::LogicalTypeId::UHUGEINT:
    case duckdb::LogicalTypeId::BIT:
    case duckdb::LogicalTypeId::BIGNUM:
      return LogicalType::VARCHAR;
    case duckdb::LogicalTypeId::TUPLE:
      return WithFieldNames(type);
    default:
      return type;
  }
}

duckdb::vector<LogicalType> ExportedTypes(duckdb::vector<LogicalType> types) {
  for (LogicalType& type : types) type = duckdb::TypeVisitor::VisitReplace(type, StandIn);
  return types;
}

// Some rows of a vector, of which only those that are not null count.
struct Stretch {
  const duckdb::RecursiveUnifiedVectorFormat& vector;
  idx_t first;
  idx_t count;
  const std::string& name;

  // `visit` gets a row, and the place of its value.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (idx_t row = first; row < first + count; ++row) {
      const idx_t place = vector.unified.sel->get_index(row);
      if (vector.unified.validity.RowIsValid(place)) visit(row, place);
    }
  }

  template <typename T>
  const T& At(idx_t place) const {
    return duckdb::UnifiedVectorFormat::GetData<T>(vector.unified)[place];
  }

  template <typename T, typename Fits>
  void Require(const Fits& fits, const char* otherwise) const {
    ForEach([&](idx_t /*row*/, idx_t place) {
      if (fits(At<T>(place))) return;
      throw duckdb::InvalidInputException("the result's column " + name + " has " + otherwise +
                                          ", which Arrow cannot hold; cast it to VARCHAR");
    });
  }

  void Check() const;
  void CheckChild(size_t child, idx_t from, idx_t size) const {
    Stretch{vector.children[child], from, size, name}.Check();
  }
};

bool HasAtMost38Digits(duckdb::hugeint_t value) {
  const duckdb::hugeint_t limit = duckdb::Hugeint::POWERS_OF_TEN[38];
  return value < limit && value > -limit;
}

bool FitsInNanoseconds(const duckdb::interval_t& interval) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max() / Interval::NANOS_PER_MICRO;
  return interval.micros <= kMost && interval.micros >= -kMost;
}

void Stretch::Check() const {
  using enum duckdb::LogicalTypeId;
  const duckdb::LogicalType& type = vector.logical_type;
  switch (type.id()) {
    case DATE:
      return Require<duckdb::date_t>(duckdb::Value::IsFinite<duckdb::date_t>, "an infinite date");
    case TIMESTAMP_SEC:
    case TIMESTAMP_MS:
    case TIMESTAMP:
    case TIMESTAMP_NS:
    case TIMESTAMP_TZ:
    case TIMESTAMP_TZ_NS:
      return Require<duckdb::timestamp_t>(duckdb::Value::IsFinite<duckdb::timestamp_t>,
                                          "an infinite timestamp");
    case TIME:
    case TIME_NS: {
      const int64_t day = type.id() == TIME ? Interval::MICROS_PER_DAY : Interval::NANOS_PER_DAY;
      return Require<int64_t>([&](int64_t time) { return time != day; }, "the time 24:00:00");
    }
    case INTERVAL:
      return Require<duckdb::interval_t>(FitsInNanoseconds, "an interval of over 2,562,047 hours");
    case HUGEINT:
    case DECIMAL:
      if (type.InternalType() != duckdb::PhysicalType::INT128) return;
      return Require<duckdb::hugeint_t>(HasAtMost38Digits, "a number of 39 digits");
    case LIST:
    case MAP:
      return ForEach([&](idx_t /*row*/, idx_t place) {
        const auto& list = At<duckdb::list_entry_t>(place);
        CheckChild(0, list.offset, list.length);
      });
    case ARRAY: {
      const idx_t size = duckdb::ArrayType::GetSize(type);
      return ForEach([&](idx_t /*row*/, idx_t place) { CheckChild(0, place * size, size); });
    }
    default:
      // The fields of a struct or a union are null where it is.
      for (size_t i = 0; i < vector.children.size(); ++i) CheckChild(i, first, count);
  }
}

// Throws if a result's column has, at any depth, a value that its Arrow type cannot hold. DuckDB
// would hand over the bits, which then mean another value.
void CheckArrowRange(duckdb::Vector& column, idx_t count, const std::string& name) {
  duckdb::RecursiveUnifiedVectorFormat vector;
  duckdb::Vector::RecursiveToUnifiedFormat(column, vector);
  Stretch{vector, 0, count, name}.Check();
}

}  // namespace

ArrowExport::ArrowExport(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types,
                         duckdb::vector<duckdb::Identifier> names)
    : context_(context),
      properties_(context.GetClientProperties()),
      types_(ExportedTypes(types)),
      extensions_(duckdb::ArrowTypeExtensionData::GetExtensionTypes(context, types_)) {
  // Arrow spells an offset as calve does.
  properties_.time_zone = FromDuckZone(properties_.time_zone);
  // Most formats cannot tell two columns of one name apart.
  duckdb::QueryResult::DeduplicateColumns(names);
  ArrowSchema exported;
  duckdb::ArrowConverter::ToArrowSchema(&exported, types_, duckdb::IdentifiersToStrings(names),
                                        properties_);
  const arrow::Status importable = CheckImportable(exported);
  // The import releases the schema, even where it fails.
  auto imported = arrow::ImportSchema(&exported);
  ThrowIfFailed(importable);
  schema_ = ValueOrThrow(std::move(imported));
}

std::shared_ptr<arrow::RecordBatch> ArrowExport::Convert(duckdb::DataChunk& chunk) const {
  duckdb::DataChunk cast;
  cast.InitializeEmpty(types_);
  for (size_t i = 0; i < types_.size(); ++i) {
    if (chunk.data[i].GetType() == types_[i]) {
      cast.data[i].Reference(chunk.data[i]);
    } else {
      cast.data[i].Initialize(duckdb::VectorDataInitialization::UNINITIALIZED, chunk.size());
      duckdb::VectorOperations::Cast(context_, chunk.data[i], cast.data[i], chunk.size());
    }
    CheckArrowRange(cast.data[i], chunk.size(), schema_->field(static_cast<int>(i))->name());
  }
  cast.SetChildCardinality(chunk.size());
  ArrowArray exported;
  duckdb::ArrowConverter::ToArrowArray(cast, &exported, properties_, extensions_);
  return ValueOrThrow(arrow::ImportRecordBatch(&exported, schema_));
}

}  // namespace calve::sql

#include "sql/arrow_export.h"

#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "base/c_schema.h"
#include "sql/arrow_range.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

using duckdb::LogicalType;

// The fields of a row value have no names, and most formats cannot tell such fields apart.
LogicalType WithFieldNames(const LogicalType& type) {
  auto fields = duckdb::StructType::GetChildTypes(type);
  for (size_t i = 0; i < fields.size(); ++i) fields[i].first = 'v' + std::to_string(i + 1);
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
    case duckdb::LogicalTypeId::STRUCT:
      return duckdb::StructType::IsUnnamed(type) ? WithFieldNames(type) : type;
    default:
      return type;
  }
}

duckdb::vector<LogicalType> ExportedTypes(duckdb::vector<LogicalType> types) {
  for (LogicalType& type : types) type = duckdb::TypeVisitor::VisitReplace(type, StandIn);
  return types;
}

}  // namespace

ArrowExport::ArrowExport(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types,
                         duckdb::vector<std::string> names)
    : context_(context),
      properties_(context.GetClientProperties()),
      types_(ExportedTypes(types)),
      extensions_(duckdb::ArrowTypeExtensionData::GetExtensionTypes(context, types_)) {
  // Arrow spells an offset as calve does.
  properties_.time_zone = FromDuckZone(properties_.time_zone);
  // Most formats cannot tell two columns of one name apart.
  duckdb::QueryResult::DeduplicateColumns(names);
  ArrowSchema exported;
  duckdb::ArrowConverter::ToArrowSchema(&exported, types_, names, properties_);
  const arrow::Status importable = CheckImportable(exported);
  // The import releases the schema, even where it fails.
  auto imported = arrow::ImportSchema(&exported);
  ThrowIfFailed(importable);
  schema_ = ValueOrThrow(std::move(imported));
}

std::shared_ptr<arrow::RecordBatch> ArrowExport::Convert(duckdb::DataChunk& chunk) const {
  duckdb::DataChunk cast;
  cast.InitializeEmpty(types_);
  cast.SetCardinality(chunk.size());
  for (size_t i = 0; i < types_.size(); ++i) {
    if (chunk.data[i].GetType() == types_[i]) {
      cast.data[i].Reference(chunk.data[i]);
    } else {
      cast.data[i].Initialize(false, chunk.size());
      duckdb::VectorOperations::Cast(context_, chunk.data[i], cast.data[i], chunk.size());
    }
    CheckArrowRange(cast.data[i], chunk.size(), schema_->field(static_cast<int>(i))->name());
  }
  ArrowArray exported;
  duckdb::ArrowConverter::ToArrowArray(cast, &exported, properties_, extensions_);
  return ValueOrThrow(arrow::ImportRecordBatch(&exported, schema_));
}

}  // namespace calve::sql

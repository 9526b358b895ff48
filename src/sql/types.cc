#include "sql/types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <duckdb/common/case_insensitive_map.hpp>
#include <duckdb/common/exception.hpp>
#include <duckdb/parser/keyword_helper.hpp>

namespace calve::sql {
namespace {

using duckdb::LogicalType;

LogicalType StructType(const arrow::FieldVector& fields) {
  // Parquet could not hold a struct without fields, as an unpartitioned table's `_partition` is.
  if (fields.empty()) return LogicalType::JSON();
  const auto names = DuckNames(fields);
  duckdb::child_list_t<LogicalType> children;
  for (size_t i = 0; i < fields.size(); ++i) children.emplace_back(names[i], DuckType(*fields[i]));
  return LogicalType::STRUCT(std::move(children));
}

LogicalType TimestampType(const arrow::TimestampType& type) {
  // Few of DuckDB's functions take its zoned type with nanoseconds, so it gets UTC's clock.
  if (type.unit() == arrow::TimeUnit::NANO) return LogicalType::TIMESTAMP_NS;
  return type.timezone().empty() ? LogicalType::TIMESTAMP : LogicalType::TIMESTAMP_TZ;
}

}  // namespace

std::string ExtensionName(const arrow::Field& field) {
  return field.HasMetadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
}

bool IsVariant(const arrow::Field& field) {
  return ExtensionName(field) == "arrow.parquet.variant";
}

bool HasVariant(const arrow::Field& field) {
  return IsVariant(field) || std::ranges::any_of(field.type()->fields(), [](const auto& child) {
           return HasVariant(*child);
         });
}

LogicalType DuckType(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (IsVariant(field)) return LogicalType::JSON();
  switch (type.id()) {
    case arrow::Type::NA:
      return LogicalType::SQLNULL;
    case arrow::Type::BOOL:
      return LogicalType::BOOLEAN;
    case arrow::Type::INT32:
      return LogicalType::INTEGER;
    case arrow::Type::INT64:
      return LogicalType::BIGINT;
    case arrow::Type::FLOAT:
      return LogicalType::FLOAT;
    case arrow::Type::DOUBLE:
      return LogicalType::DOUBLE;
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      if (decimal.scale() < 0 || decimal.scale() > decimal.precision()) break;
      return LogicalType::DECIMAL(decimal.precision(), decimal.scale());
    }
    case arrow::Type::DATE32:
      return LogicalType::DATE;
    case arrow::Type::TIME64:
      return LogicalType::TIME;
    case arrow::Type::TIMESTAMP:
      return TimestampType(static_cast<const arrow::TimestampType&>(type));
    case arrow::Type::STRING:
      return LogicalType::VARCHAR;
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return LogicalType::BLOB;
    case arrow::Type::EXTENSION:
      return LogicalType::UUID;
    case arrow::Type::STRUCT:
      return StructType(type.fields());
    case arrow::Type::LIST:
      return LogicalType::LIST(DuckType(*type.field(0)));
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return LogicalType::MAP(DuckType(*map.key_field()), DuckType(*map.item_field()));
    }
    default:
      break;
  }
  throw duckdb::NotImplementedException("DuckDB has no type for the column " + field.ToString());
}

duckdb::vector<duckdb::Identifier> DuckNames(const arrow::FieldVector& fields) {
  duckdb::case_insensitive_set_t taken;
  for (const auto& field : fields) taken.insert(field->name());
  duckdb::case_insensitive_map_t<int> repeats;
  duckdb::vector<duckdb::Identifier> names;
  for (const auto& field : fields) {
    std::string name = field->name();
    if (const auto [repeat, is_first] = repeats.emplace(name, 0); !is_first) {
      while (!taken.insert(name).second) {
        name = field->name() + '_' + std::to_string(++repeat->second);
      }
    }
    names.emplace_back(std::move(name));
  }
  return names;
}

std::string ToDuckZone(const std::string& zone) {
  return zone.starts_with('+') || zone.starts_with('-') ? "GMT" + zone : zone;
}

std::string FromDuckZone(const std::string& zone) {
  return zone.starts_with("GMT+") || zone.starts_with("GMT-") ? zone.substr(3) : zone;
}

std::string InQuotes(const std::string& name) {
  return duckdb::KeywordHelper::WriteQuotedAndEscaped(name, '"');
}

}  // namespace calve::sql

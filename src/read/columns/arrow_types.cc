#include "read/columns/arrow_types.h"

#include <arrow/extension/uuid.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/json_writer.h"

namespace calve::read {
namespace {

using format::TypeId;
using FieldConverter = std::shared_ptr<arrow::Field> (*)(const format::Field&);

std::shared_ptr<arrow::DataType> NestedType(const format::Type& type, FieldConverter convert) {
  arrow::FieldVector fields;
  fields.reserve(type.fields.size());
  for (const format::Field& field : type.fields) fields.push_back(convert(field));
  if (type.id == TypeId::kStruct) return arrow::struct_(fields);
  if (type.id == TypeId::kList) return arrow::list(fields[0]);
  return std::make_shared<arrow::MapType>(fields[0]->WithNullable(false), fields[1]);
}

std::shared_ptr<arrow::Field> StorageField(const format::Field& field) {
  return arrow::field(field.name, StorageType(*field.type));
}

std::string GeoArrowMetadata(const format::Type& type) {
  JsonWriter json;
  json.BeginObject();
  json.Key("crs").String(type.crs.empty() ? "OGC:CRS84" : type.crs);
  if (type.id == TypeId::kGeography) {
    json.Key("edges").String(type.algorithm.empty() ? "spherical" : type.algorithm);
  }
  json.EndObject();
  return json.Finish();
}

}  // namespace

std::shared_ptr<arrow::DataType> StorageType(const format::Type& type) {
  switch (type.id) {
    case TypeId::kUnknown:
      return arrow::null();
    case TypeId::kBoolean:
      return arrow::boolean();
    case TypeId::kInt:
      return arrow::int32();
    case TypeId::kLong:
      return arrow::int64();
    case TypeId::kFloat:
      return arrow::float32();
    case TypeId::kDouble:
      return arrow::float64();
    case TypeId::kDecimal:
      return arrow::decimal128(type.precision, type.scale);
    case TypeId::kDate:
      return arrow::date32();
    case TypeId::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return arrow::timestamp(type.is_nanosecond() ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                              type.is_zoned() ? "UTC" : "");
    case TypeId::kString:
      return arrow::utf8();
    case TypeId::kUuid:
    case TypeId::kFixed:
      return arrow::fixed_size_binary(type.length);
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return arrow::binary();
    case TypeId::kVariant:
      return arrow::struct_({arrow::field("metadata", arrow::binary(), false),
                             arrow::field("value", arrow::binary(), false)});
    case TypeId::kStruct:
    case TypeId::kList:
    case TypeId::kMap:
      break;
  }
  return NestedType(type, StorageField);
}

std::shared_ptr<arrow::Field> ToArrowField(const format::Field& field) {
  const format::Type& type = *field.type;
  auto metadata = arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(field.id)});
  const auto name_extension = [&](const char* name, std::string parameters) {
    metadata->Append("ARROW:extension:name", name);
    metadata->Append("ARROW:extension:metadata", std::move(parameters));
  };
  if (type.id == TypeId::kVariant) name_extension("arrow.parquet.variant", "");
  if (type.id == TypeId::kGeometry || type.id == TypeId::kGeography) {
    name_extension("geoarrow.wkb", GeoArrowMetadata(type));
  }
  auto arrow_type = type.id == TypeId::kUuid ? arrow::extension::uuid()
                    : type.is_nested()       ? NestedType(type, ToArrowField)
                                             : StorageType(type);
  return arrow::field(field.name, std::move(arrow_type),
                      !field.required || type.id == TypeId::kUnknown, std::move(metadata));
}

std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<format::Field>& fields) {
  arrow::FieldVector converted;
  converted.reserve(fields.size());
  for (const format::Field& field : fields) converted.push_back(ToArrowField(field));
  return arrow::schema(std::move(converted));
}

}  // namespace calve::read

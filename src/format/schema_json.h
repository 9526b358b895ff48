#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "format/schema.h"

namespace calve::format {

Result<TypePtr> TypeFromJson(Json json);
/// A `write-default` that cannot be read is left out, since no row depends on it.
Result<Field> FieldFromJson(Json json);
Result<SchemaPtr> SchemaFromJson(Json json);

void WriteType(JsonWriter& out, const Type& type);
void WriteField(JsonWriter& out, const Field& field);
void WriteSchema(JsonWriter& out, const Schema& schema);

Result<NameMapping> NameMappingFromJson(Json json);
void WriteNameMapping(JsonWriter& out, const NameMapping& mapping);

}  // namespace calve::format

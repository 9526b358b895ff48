#pragma once

#include <functional>

#include "base/json.h"
#include "base/json_writer.h"
#include "format/content_file.h"
#include "format/partition_spec.h"
#include "format/schema.h"

// The spec's JSON for values, schemas, partitions and files.
namespace calve::format {

/// Reads the spec's JSON form of one value. Other spellings that can mean only one thing are read
/// too, such as a number in quotes or a date as its day count. A field that a struct's value leaves
/// out takes its default, of the kind that `omitted` names.
Result<Literal> LiteralFromJson(const Type& type, Json json,
                                Literal Field::* omitted = &Field::initial_default);

void WriteLiteral(JsonWriter& out, const Type& type, const Literal& value);

Result<TypePtr> TypeFromJson(Json json);
/// A `write-default` that cannot be read is left out, since no row depends on it.
Result<Field> FieldFromJson(Json json);
Result<SchemaPtr> SchemaFromJson(Json json);

void WriteType(JsonWriter& out, const Type& type);
void WriteField(JsonWriter& out, const Field& field);
void WriteSchema(JsonWriter& out, const Schema& schema);

Result<NameMapping> NameMappingFromJson(Json json);
void WriteNameMapping(JsonWriter& out, const NameMapping& mapping);

/// Finds a partition field's source column by id; null where no schema has it.
using FindSource = std::function<const Field*(int32_t)>;

/// Also reads the bare list of fields that v1 metadata has, as spec 0.
Result<PartitionSpecPtr> PartitionSpecFromJson(Json json, const FindSource& find_source);
void WritePartitionSpec(JsonWriter& out, const PartitionSpec& spec);

/// Reads an array in the spec's order, or Java's older object keyed by partition field id.
Result<PartitionValues> PartitionFromJson(Json json, const PartitionSpec& spec);
void WritePartition(JsonWriter& out, const PartitionValues& values, const PartitionSpec& spec);

// A file as Java's tasks and REST scan planning spell it. Neither has the sequence number.

enum class BoundsInJson : uint8_t { kHex, kIgnored };

/// Reads the dialect of Java 1.11 and the one before it.
Result<ContentFile> ContentFileFromJson(Json json, const SpecsById& specs,
                                        BoundsInJson bounds = BoundsInJson::kHex);

/// Writes the dialect of Java 1.11, without the braces. `spec` is the file's.
void WriteContentFileMembers(JsonWriter& out, const ContentFile& file, const PartitionSpec& spec);

}  // namespace calve::format

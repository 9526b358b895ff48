#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "format/content_file.h"

// A file as Java's tasks and REST scan planning spell it. Neither has the sequence number.
namespace calve::format {

enum class BoundsInJson : uint8_t { kHex, kIgnored };

/// Reads the dialect of Java 1.11 and the one before it.
Result<ContentFile> ContentFileFromJson(Json json, const SpecsById& specs,
                                        BoundsInJson bounds = BoundsInJson::kHex);

/// Writes the dialect of Java 1.11. `spec` is the file's.
void WriteContentFile(JsonWriter& out, const ContentFile& file, const PartitionSpec& spec);
/// The same without the braces, for a caller that adds members of its own.
void WriteContentFileMembers(JsonWriter& out, const ContentFile& file, const PartitionSpec& spec);

}  // namespace calve::format

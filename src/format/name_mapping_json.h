#pragma once

#include "format/json.h"
#include "format/json_writer.h"
#include "format/name_mapping.h"

namespace calve::format {

Result<NameMapping> NameMappingFromJson(Json json);
void WriteNameMapping(JsonWriter& out, const NameMapping& mapping);

}  // namespace calve::format

#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "format/name_mapping.h"

namespace calve::format {

Result<NameMapping> NameMappingFromJson(Json json);
void WriteNameMapping(JsonWriter& out, const NameMapping& mapping);

}  // namespace calve::format

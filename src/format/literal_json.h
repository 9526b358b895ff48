#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "format/type.h"

namespace calve::format {

/// Reads the spec's JSON form of one value. Other spellings that can mean only one thing are read
/// too, such as a number in quotes or a date as its day count. A field that a struct's value leaves
/// out takes its default, of the kind that `omitted` names.
Result<Literal> LiteralFromJson(const Type& type, Json json,
                                Literal Field::* omitted = &Field::initial_default);

void WriteLiteral(JsonWriter& out, const Type& type, const Literal& value);

}  // namespace calve::format

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/type.h"

namespace calve::format {

/// Reads the spec's binary form of one primitive. Bytes written before a promotion (4 for a long, a
/// double or a timestamp) are widened. Nothing where the bytes cannot be of this type.
std::optional<Literal> LiteralFromBinary(const Type& type, std::string_view bytes);

/// `value` is a primitive, and not null.
std::string LiteralToBinary(const Type& type, const Literal& value);

}  // namespace calve::format

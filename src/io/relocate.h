#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "calve/options.h"

namespace calve::io {

/// The relocation with the longest prefix of `uri`, the later of equals, or null.
const Relocation* FindRelocation(const std::vector<Relocation>& relocations, std::string_view uri);

/// Where `uri` is read from. What follows the prefix is kept as it is.
std::string Relocated(const std::vector<Relocation>& relocations, std::string_view uri);

}  // namespace calve::io

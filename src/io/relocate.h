#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "calve/options.h"
#include "io/store.h"

namespace calve::io {

/// The relocation with the longest prefix of `uri`, the later of equals, or null.
const Relocation* FindRelocation(const std::vector<Relocation>& relocations, std::string_view uri);

/// Where `uri` is read from. What follows the prefix is kept as it is.
std::string Relocated(const std::vector<Relocation>& relocations, std::string_view uri);

/// Equal for any two spellings of one object, be they so only after relocation. It is for
/// comparing, not for reading from.
std::string PlaceOf(const std::vector<Relocation>& relocations, std::string_view uri);

/// Whether `PlaceOf` treats alike all URIs that start with `start`, and so keeps their order.
bool FixesPlace(const std::vector<Relocation>& relocations, std::string_view start);

/// `store`, with each URI's longest matching prefix replaced first. A prefix matches whole path
/// segments only, in any spelling of the same place (see `Canonical`).
std::shared_ptr<Store> Relocate(std::shared_ptr<Store> store, std::vector<Relocation> relocations);

}  // namespace calve::io

#include "io/relocate.h"

#include <algorithm>
#include <utility>

#include "io/uri.h"

namespace calve::io {
namespace {

struct Match {
  const Relocation* relocation = nullptr;
  std::string rest;
};

Match LongestMatch(const std::vector<Relocation>& relocations, std::string_view uri) {
  Match best;
  for (const Relocation& relocation : relocations) {
    std::optional<std::string> rest = Below(relocation.from, uri);
    if (rest && (!best.relocation || rest->size() <= best.rest.size())) {
      best = {&relocation, std::move(*rest)};
    }
  }
  return best;
}

}  // namespace

const Relocation* FindRelocation(const std::vector<Relocation>& relocations, std::string_view uri) {
  return LongestMatch(relocations, uri).relocation;
}

std::string Relocated(const std::vector<Relocation>& relocations, std::string_view uri) {
  const Match match = LongestMatch(relocations, uri);
  if (!match.relocation) return std::string(uri);
  return Join(WithoutTrailingSlashes(match.relocation->to), match.rest);
}

std::string PlaceOf(const std::vector<Relocation>& relocations, std::string_view uri) {
  std::string place = Canonical(Relocated(relocations, uri));
  // Azure has four schemes and two hosts for one container.
  const std::string scheme = SchemeOf(place);
  if (scheme != "abfs" && scheme != "abfss" && scheme != "wasb" && scheme != "wasbs") return place;
  place.replace(0, scheme.size(), "abfs");
  constexpr std::string_view kBlob = ".blob.";
  const size_t host_end = place.find('/', std::string_view("abfs://").size());
  const size_t service = place.find(kBlob, place.find('@'));
  return service < host_end ? place.replace(service, kBlob.size(), ".dfs.") : place;
}

bool FixesPlace(const std::vector<Relocation>& relocations, std::string_view start) {
  const std::string folder = Canonical(start.substr(0, start.rfind('/') + 1));
  // Before the end of a first name, the scheme, the host or a `./` may yet go on.
  const size_t last = folder.find_last_not_of('/');
  if (last == std::string::npos || folder[last] == ':') return false;
  const std::string place = Canonical(start);
  return std::ranges::none_of(relocations, [&](const Relocation& relocation) {
    const std::string from = Canonical(relocation.from);
    return from.size() > folder.size() && from.starts_with(place);
  });
}

std::shared_ptr<Store> Relocate(std::shared_ptr<Store> store, std::vector<Relocation> relocations) {
  if (relocations.empty()) return store;
  return Routed([store = std::move(store), relocations = std::move(relocations)](std::string& uri) {
    uri = Relocated(relocations, uri);
    return store;
  });
}

}  // namespace calve::io

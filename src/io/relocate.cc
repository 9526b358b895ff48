#include "io/relocate.h"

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

class RelocatingStore final : public Store {
 public:
  RelocatingStore(std::shared_ptr<Store> store, std::vector<Relocation> relocations)
      : store_(std::move(store)), relocations_(std::move(relocations)) {}

  void Read(ReadRequest request, ReadCallback done) override {
    request.uri = Relocated(relocations_, request.uri);
    store_->Read(std::move(request), std::move(done));
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    store_->List(Relocated(relocations_, folder), std::move(context), std::move(done));
  }

  AccessHints Hints(std::string_view uri) const override {
    return store_->Hints(Relocated(relocations_, uri));
  }

 private:
  const std::shared_ptr<Store> store_;
  const std::vector<Relocation> relocations_;
};

}  // namespace

const Relocation* FindRelocation(const std::vector<Relocation>& relocations, std::string_view uri) {
  return LongestMatch(relocations, uri).relocation;
}

std::string Relocated(const std::vector<Relocation>& relocations, std::string_view uri) {
  const Match match = LongestMatch(relocations, uri);
  if (!match.relocation) return std::string(uri);
  return Join(WithoutTrailingSlashes(match.relocation->to), match.rest);
}

std::shared_ptr<Store> Relocate(std::shared_ptr<Store> store, std::vector<Relocation> relocations) {
  if (relocations.empty()) return store;
  return std::make_shared<RelocatingStore>(std::move(store), std::move(relocations));
}

}  // namespace calve::io

#include "io/open_store.h"

#include <map>
#include <utility>

#include "io/local_store.h"
#include "io/uri.h"

namespace calve::io {
namespace {

using StoresByScheme = std::map<std::string, std::shared_ptr<Store>>;

class SchemeRouter final : public Store {
 public:
  explicit SchemeRouter(StoresByScheme stores) : stores_(std::move(stores)) {}

  void Read(ReadRequest request, ReadCallback done) override {
    if (const auto store = Find(request.uri)) {
      store->Read(std::move(request), std::move(done));
    } else {
      request.destination.reset();
      done(Refusal(request.uri));
    }
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    if (const auto store = Find(folder)) {
      store->List(std::move(folder), std::move(context), std::move(done));
    } else {
      done(Refusal(folder));
    }
  }

  AccessHints Hints(std::string_view uri) const override {
    const auto store = Find(uri);
    return store ? store->Hints(uri) : AccessHints{};
  }

 private:
  // A reference of the call's own, since its callback may destroy the router before it returns.
  std::shared_ptr<Store> Find(std::string_view uri) const {
    const auto found = stores_.find(SchemeOf(uri));
    return found == stores_.end() ? nullptr : found->second;
  }

  static Status Refusal(const std::string& uri) {
    return Status::NotImplemented(uri, ": the scheme '", SchemeOf(uri),
                                  "' is not supported, only local files and S3; if the files are "
                                  "copied or mounted there, say where with --relocate OLD=NEW");
  }

  const StoresByScheme stores_;
};

}  // namespace

Result<std::shared_ptr<Store>> OpenStore(std::shared_ptr<runtime::Resources> resources,
                                         const Properties& /*properties*/) {
  StoresByScheme stores;
  stores["file"] = MakeLocalStore(resources->blocking);
  return std::make_shared<SchemeRouter>(std::move(stores));
}

}  // namespace calve::io

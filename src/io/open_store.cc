#include "io/open_store.h"

#include <future>
#include <map>
#include <utility>

#include "io/cache/caching_store.h"
#include "io/uri.h"

namespace calve::io {
namespace {

using StoreResult = Result<std::shared_ptr<Store>>;
// Each is opened at its first use, since its settings may lie in files that take a library to read.
using StoresByScheme = std::map<std::string, std::shared_future<StoreResult>>;

StoreResult StoreFor(const StoresByScheme& stores, std::string_view uri) {
  const std::string scheme = SchemeOf(uri);
  const auto found = stores.find(scheme);
  if (found == stores.end()) {
    return Status::NotImplemented(
        uri, ": the scheme '", scheme,
        "' is not supported, only local files, s3://, gs:// and abfss://; if the files are "
        "copied or mounted there, say where with a relocation");
  }
  const StoreResult& store = found->second.get();
  return store.ok() ? store : Within(uri, store.status());
}

}  // namespace

std::shared_ptr<Store> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                 const Settings& settings,
                                 const std::shared_ptr<CredentialProvider>& credentials) {
  const auto lazily = [&](auto open) {
    const auto job = [=] {
      return Guarded([&]() -> StoreResult {
        ARROW_ASSIGN_OR_RAISE(auto store, open(*resources, settings, credentials));
        return WithDiskCache(*resources, settings, std::move(store));
      });
    };
    return std::async(std::launch::deferred, job).share();
  };
  StoresByScheme stores = {{"s3", lazily(OpenS3Store)}, {"gs", lazily(OpenGcsStore)}};
  stores.emplace("oss", stores.at("s3"));
  const auto local = [blocking = resources->blocking] {
    return StoreResult(MakeLocalStore(blocking));
  };
  stores.emplace("file", std::async(std::launch::deferred, local).share());
  const auto azure = lazily(OpenAzureStore);
  for (const char* scheme : {"abfs", "abfss", "wasb", "wasbs"}) stores.emplace(scheme, azure);
  return Routed([stores = std::move(stores)](std::string& uri) { return StoreFor(stores, uri); });
}

}  // namespace calve::io

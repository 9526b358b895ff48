#include "io/open_store.h"

#include <map>
#include <utility>

#include "io/azure/azure_store.h"
#include "io/gcs/gcs_store.h"
#include "io/local_store.h"
#include "io/s3/identity.h"
#include "io/s3/s3_store.h"
#include "io/uri.h"

namespace calve::io {
namespace {

using StoreResult = Result<std::shared_ptr<Store>>;
using StoresByScheme = std::map<std::string, StoreResult>;

class SchemeRouter final : public Store {
 public:
  explicit SchemeRouter(StoresByScheme stores) : stores_(std::move(stores)) {}

  void Read(ReadRequest request, ReadCallback done) override {
    const StoreResult store = Find(request.uri);
    if (store.ok()) return (*store)->Read(std::move(request), std::move(done));
    request.destination.reset();
    done(store.status());
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    const StoreResult store = Find(folder);
    if (store.ok()) return (*store)->List(std::move(folder), std::move(context), std::move(done));
    done(store.status());
  }

  AccessHints Hints(std::string_view uri) const override {
    const StoreResult store = Find(uri);
    return store.ok() ? (*store)->Hints(uri) : AccessHints{};
  }

 private:
  // A reference of the call's own, since its callback may destroy the router before it returns.
  StoreResult Find(std::string_view uri) const {
    const std::string scheme = SchemeOf(uri);
    const auto found = stores_.find(scheme);
    if (found == stores_.end()) {
      return Status::NotImplemented(
          uri, ": the scheme '", scheme,
          "' is not supported, only local files, s3://, gs:// and abfss://; if the files are "
          "copied or mounted there, say where with --relocate OLD=NEW");
    }
    return found->second.ok() ? found->second : Within(uri, found->second.status());
  }

  const StoresByScheme stores_;
};

StoreResult OpenS3(const runtime::Resources& resources, const Settings& settings,
                   std::shared_ptr<CredentialProvider> vended) {
  ARROW_ASSIGN_OR_RAISE(const S3Config config, ParseS3Config(settings));
  return MakeS3Store(config, FirstOf(std::move(vended), AwsCredentials(resources, config)));
}

}  // namespace

std::shared_ptr<Store> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                 const Settings& settings,
                                 std::shared_ptr<CredentialProvider> credentials) {
  StoresByScheme stores;
  stores.emplace("file", MakeLocalStore(resources->blocking));
  stores.emplace("s3", OpenS3(*resources, settings, credentials));
  stores.emplace("gs", OpenGcsStore(*resources, settings, credentials));
  const StoreResult azure = OpenAzureStore(*resources, settings, std::move(credentials));
  for (const char* scheme : {"abfs", "abfss", "wasb", "wasbs"}) stores.emplace(scheme, azure);
  return std::make_shared<SchemeRouter>(std::move(stores));
}

}  // namespace calve::io

#include "io/open_store.h"

#include <future>
#include <map>
#include <utility>

#include "io/uri.h"

namespace calve::io {
namespace {

using StoreResult = Result<std::shared_ptr<Store>>;
// Each is opened at its first use, since its settings may lie in files that take a library to read.
using StoresByScheme = std::map<std::string, std::shared_future<StoreResult>>;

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

  std::shared_ptr<BytesAtHand> FindAtHand(const std::string& uri, int64_t size,
                                          std::span<const ByteRange> ranges,
                                          runtime::Recorder& recorder) override {
    const StoreResult store = Find(uri);
    return store.ok() ? (*store)->FindAtHand(uri, size, ranges, recorder) : nullptr;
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
          "copied or mounted there, say where with a relocation");
    }
    const StoreResult& store = found->second.get();
    return store.ok() ? store : Within(uri, store.status());
  }

  const StoresByScheme stores_;
};

}  // namespace

std::shared_ptr<Store> OpenStore(const std::shared_ptr<runtime::Resources>& resources,
                                 const Settings& settings,
                                 const std::shared_ptr<CredentialProvider>& credentials) {
  const auto lazily = [&](auto open) {
    const auto job = [=] {
      return Guarded([&] { return open(*resources, settings, credentials); });
    };
    return std::async(std::launch::deferred, job).share();
  };
  StoresByScheme stores = {{"s3", lazily(OpenS3Store)}, {"gs", lazily(OpenGcsStore)}};
  stores.emplace("file", lazily([](const runtime::Resources& own, const auto&...) {
                   return StoreResult(MakeLocalStore(own.blocking));
                 }));
  const auto azure = lazily(OpenAzureStore);
  for (const char* scheme : {"abfs", "abfss", "wasb", "wasbs"}) stores.emplace(scheme, azure);
  return std::make_shared<SchemeRouter>(std::move(stores));
}

}  // namespace calve::io

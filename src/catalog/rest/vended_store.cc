#include "catalog/rest/vended_store.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>

#include "catalog/rest/session.h"
#include "io/open_store.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

constexpr double kNoExpiry = std::numeric_limits<double>::infinity();

constexpr const char* kS3Key = "s3.access-key-id";
constexpr std::string_view kGcsKey = "gcs.oauth2.token";
constexpr std::string_view kAzureBearerKey = "adls.token";
// Alone, or with a dot and then an account's name or host.
constexpr std::string_view kSasKey = "adls.sas-token";

// How the URIs start that the credential under `key` could be for. None for any other property.
std::vector<std::string_view> SchemesOf(std::string_view key) {
  if (key == kS3Key) return {"s3://"};
  if (key == kGcsKey) return {"gs://"};
  const bool is_sas = key.starts_with(kSasKey) && (key == kSasKey || key[kSasKey.size()] == '.');
  if (is_sas || key == kAzureBearerKey) return {"abfs", "wasb"};
  return {};
}

// Azure's URIs are like abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH.
bool IsFor(std::string_view key, std::string_view uri) {
  const auto starts = [&](std::string_view scheme) { return uri.starts_with(scheme); };
  if (std::ranges::none_of(SchemesOf(key), starts)) return false;
  if (!key.starts_with(kSasKey) || key == kSasKey) return true;
  const auto account = [](std::string_view host) {
    return host.substr(0, host.find_first_of("./"));
  };
  return account(key.substr(kSasKey.size() + 1)) == account(uri.substr(uri.find('@') + 1));
}

// The credentials of one grant, which may hold some for several stores or accounts.
class GrantProvider final : public io::CredentialProvider {
 public:
  using ByKey = std::map<std::string, std::shared_ptr<io::CredentialProvider>>;

  explicit GrantProvider(ByKey by_key) : by_key_(std::move(by_key)) {}

  void Get(std::string_view uri, std::stop_token stop, Callback done) override {
    const std::string place = io::Canonical(uri);
    // Backwards, so that an account's own signature comes before one that names no account.
    for (const auto& [key, provider] : std::views::reverse(by_key_)) {
      if (IsFor(key, place)) return provider->Get(uri, std::move(stop), std::move(done));
    }
    done(io::CredentialsPtr());
  }

  bool Expire(const io::CredentialsPtr& credentials) override {
    for (const auto& [key, provider] : by_key_) provider->Expire(credentials);
    return true;
  }

 private:
  const ByKey by_key_;
};

// Null where no prefix matches. Of the prefixes of one text, the longest sorts last.
template <typename Value>
const Value* Longest(const std::map<std::string, Value>& by_prefix, std::string_view uri) {
  for (const auto& [prefix, value] : std::views::reverse(by_prefix)) {
    if (uri.starts_with(prefix)) return &value;
  }
  return nullptr;
}

double SecondsLeft(const Properties& grant) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  double left = kNoExpiry;
  for (const auto& [key, value] : grant) {
    if (key.find("token-expires-at") == std::string::npos && key != "expiration-time") continue;
    if (const std::optional<int64_t> milliseconds = io::ParseCount(value)) {
      left = std::min(left, static_cast<double>(*milliseconds) / 1000 - now.count());
    }
  }
  return left;
}

io::Credentials CredentialsOf(const Properties& grant, const std::string& key) {
  const io::Settings given(grant, {});
  const double left = SecondsLeft(grant);
  // Where they seem expired already, our clock may be wrong: the store is left to judge.
  io::Credentials credentials{.token = given.Text({key == kS3Key ? "s3.session-token" : key}),
                              .source = "the catalog",
                              .lifetime = left > 0 ? left : kNoExpiry,
                              .bearer = key == kAzureBearerKey,
                              .vended = true};
  if (key == kS3Key) {
    credentials.access_key_id = given.Text({kS3Key});
    credentials.secret_access_key = given.Text({"s3.secret-access-key"});
  }
  return credentials;
}

Result<io::Credentials> FindRenewed(const Result<Grants>& grants, const std::string& prefix,
                                    const std::string& key) {
  // A plain failure, lest a table that is gone pass for a missing file.
  if (!grants.ok()) {
    return Status::IOError("cannot renew its credentials: ", grants.status().message());
  }
  const Properties* found = GrantFor(*grants, prefix);
  if (found && found->contains(key)) return CredentialsOf(*found, key);
  return Status::IOError("the catalog no longer vends ", key, " for ", prefix);
}

void AddGrant(const std::string& prefix, const Properties& grant, Grants& grants) {
  for (const auto& [key, value] : grant) {
    for (const std::string_view scheme : SchemesOf(key)) {
      // A prefix such as "s3" stands for its whole scheme.
      const std::string place =
          scheme.starts_with(prefix) ? std::string(scheme) : io::Canonical(prefix);
      if (place.starts_with(scheme) && !value.empty()) grants[place] = grant;
    }
  }
}

}  // namespace

Result<Grants> GrantsIn(Json reply) {
  Grants grants;
  ARROW_ASSIGN_OR_RAISE(const Properties config, PropertiesAt(reply, "config"));
  AddGrant("", config, grants);
  ARROW_ASSIGN_OR_RAISE(const auto listed, reply.FindArray("storage-credentials"));
  for (const Json item : listed) {
    std::string prefix;
    ARROW_RETURN_NOT_OK(item.Read("prefix", prefix));
    ARROW_ASSIGN_OR_RAISE(const Properties grant, PropertiesAt(item, "config"));
    AddGrant(prefix, grant, grants);
  }
  return grants;
}

const Properties* GrantFor(const Grants& grants, std::string_view prefix) {
  return Longest(grants, prefix);
}

// The ways to renew, of which only one runs at a time. Plans that run at once share a prefix's
// credentials, and the plan that brought them may end first; then another's way must serve.
class VendedStore::Renewals {
 public:
  void Add(const Renew& renew) {
    const std::lock_guard lock(mutex_);
    if (ways_.size() == kMostWays) ways_.erase(ways_.begin());
    ways_.push_back(renew);
  }

  Result<io::Credentials> Run(const Renew& own, const std::string& prefix, const std::string& key,
                              const std::stop_token& stop) {
    const std::lock_guard running(running_);
    Result<Grants> grants = own(prefix, stop);
    Result<io::Credentials> renewed = FindRenewed(grants, prefix, key);
    if (renewed.ok()) return renewed;
    std::unique_lock lock(mutex_);
    const std::vector<Renew> others = ways_.size() > 1 ? ways_ : std::vector<Renew>();
    lock.unlock();
    for (const Renew& other : std::views::reverse(others)) {
      // A catalog that is down is so for every way.
      const Status& last = grants.status();
      if (!last.ok() && !io::IsAccessDenied(last) && !io::IsNotFound(last)) break;
      grants = other(prefix, stop);
      Result<io::Credentials> instead = FindRenewed(grants, prefix, key);
      if (instead.ok()) return instead;
    }
    return renewed;
  }

 private:
  static constexpr size_t kMostWays = 16;

  std::mutex running_;
  std::mutex mutex_;
  std::vector<Renew> ways_;
};

VendedStore::VendedStore(std::shared_ptr<runtime::Resources> resources, io::Settings settings,
                         const std::shared_ptr<io::CredentialProvider>& signer,
                         std::string why_not_vended)
    : resources_(std::move(resources)),
      settings_(std::move(settings)),
      why_not_vended_(std::move(why_not_vended)),
      renewals_(std::make_shared<Renewals>()) {
  by_prefix_[""] = io::OpenStore(resources_, settings_, signer);
}

void VendedStore::Adopt(const Grants& grants, const Renew& renew) {
  if (!grants.empty()) renewals_->Add(renew);
  for (const auto& [prefix, grant] : grants) {
    GrantProvider::ByKey by_key;
    for (const auto& [key, value] : grant) {
      if (SchemesOf(key).empty() || value.empty()) continue;
      by_key[key] = io::RenewedCredentials(
          *resources_,
          [prefix = prefix, key = key, renew, unused = std::optional(grant), renewals = renewals_,
           stop = stop_.get_token()]() mutable -> Result<io::Credentials> {
            const std::optional<Properties> first = std::exchange(unused, std::nullopt);
            if (first && SecondsLeft(*first) > 0) return CredentialsOf(*first, key);
            return renewals->Run(renew, prefix, key, stop);
          });
    }
    std::shared_ptr<io::Store> store =
        io::OpenStore(resources_, settings_.WithCatalogs({}, grant),
                      std::make_shared<GrantProvider>(std::move(by_key)));
    const std::lock_guard lock(mutex_);
    by_prefix_[prefix].swap(store);
  }
}

std::shared_ptr<io::Store> VendedStore::Find(std::string_view uri) const {
  const std::string place = io::Canonical(uri);
  const std::lock_guard lock(mutex_);
  return *Longest(by_prefix_, place);
}

// Each call keeps its store, which `Adopt` may replace meanwhile.
void VendedStore::Read(io::ReadRequest request, ReadCallback done) {
  const std::shared_ptr<io::Store> store = Find(request.uri);
  store->Read(std::move(request), [store, why = why_not_vended_,
                                   done = std::move(done)](Result<io::ReadResult> result) {
    if (!why.empty() && io::IsAccessDenied(result.status())) {
      result = WithRemedy(result.status(), "the catalog would vend none: " + why);
    }
    done(std::move(result));
  });
}

void VendedStore::List(std::string folder, io::CallContext context, ListCallback done) {
  const std::shared_ptr<io::Store> store = Find(folder);
  store->List(
      std::move(folder), std::move(context),
      [store, done = std::move(done)](Result<io::Listing> names) { done(std::move(names)); });
}

}  // namespace calve::catalog

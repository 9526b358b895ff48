#include "catalog/rest/signed_access.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "catalog/rest/remote_signer.h"
#include "io/open_store.h"
#include "io/remote/redirect.h"
#include "io/uri.h"

namespace calve::catalog {
namespace {

constexpr const char* kSigningEnabled = "s3.remote-signing-enabled";
// The one path for all tables, from before the protocol had one for each.
constexpr const char* kCommonSigningPath = "v1/aws/s3/sign";

std::optional<io::Setting> SignerUri(const io::Settings& settings) {
  return settings.Find({"signer.uri", "s3.signer.uri"});
}

bool IsUsersOwn(const io::Settings& own, const std::string& url) {
  return std::ranges::any_of(
      std::array{"uri", "signer.uri", "s3.signer.uri", "signer.endpoint", "s3.signer.endpoint"},
      [&](const char* key) { return io::KeepsOrigin(own.Text({key}), url); });
}

// A flag that is neither true nor false counts as true here, and is refused on use.
bool SaysNotToSign(const io::Settings& settings) {
  return settings.Flag({kSigningEnabled}).ValueOr(true) == false;
}

bool RulesOutSigning(const io::Settings& settings) {
  return SaysNotToSign(settings.Own()) || settings.Find({"s3.access-key-id"}) ||
         settings.Own().Flag({"s3.anonymous"}).ValueOr(false) == true;
}

bool HasKeysInSight(const io::Settings& settings) {
  return settings
      .Find({"client.access-key-id", "s3.profile-name", "client.profile-name", "rest.sigv4-enabled",
             "AWS_ACCESS_KEY_ID", "AWS_PROFILE"})
      .has_value();
}

bool SaysToSign(const io::Settings& settings) {
  return settings.Find({kSigningEnabled, "s3.signer"}) && !SaysNotToSign(settings);
}

bool OffersSigning(const io::Settings& settings, Json reply) {
  return reply.Find("remote-signing-config") || SaysToSign(settings);
}

// `table.path` is empty where no catalog loaded it. `config` is the reply's remote-signing-config.
Result<io::Credentials> SignerFor(const RestTable& table, const io::Settings& settings,
                                  std::optional<Json> config) {
  ARROW_RETURN_NOT_OK(settings.Flag({kSigningEnabled}));
  const std::string kind = settings.Text({"s3.signer"});
  if (!kind.empty() && kind != "S3V4RestSigner") {
    return Status::NotImplemented("s3.signer is '", kind,
                                  "', and only S3V4RestSigner is supported");
  }
  const RestSession& session = *table.session;
  ARROW_ASSIGN_OR_RAISE(std::string base, io::ParseEndpoint(SignerUri(settings)));
  if (base.empty()) base = session.base();

  SignerAddress address{.token = table.token};
  const std::string endpoint = settings.Text({"signer.endpoint", "s3.signer.endpoint"});
  if (endpoint.starts_with("http://") || endpoint.starts_with("https://")) {
    address.urls = {endpoint};
  } else if (!endpoint.empty()) {
    address.urls = {base + (endpoint.starts_with('/') ? "" : "/") + endpoint};
  } else {
    // Where the catalog shows neither its age nor its youth, both are tried.
    const bool is_new = config || session.Offers("POST", "/sign");
    const bool is_old = table.path.empty() || settings.Find({"s3.signer", "s3.signer.uri"});
    if (is_new || !is_old) address.urls = {base + session.root() + table.path + "/sign"};
    if (!is_new) address.urls.push_back(base + "/" + kCommonSigningPath);
  }
  if (!IsUsersOwn(settings.Own(), address.urls[0])) {
    ARROW_RETURN_NOT_OK(CheckStaysEncrypted("its signer", session.base(), address.urls[0]));
    address.without_login = !io::KeepsOrigin(session.base(), address.urls[0]);
  }
  if (config) {
    ARROW_ASSIGN_OR_RAISE(address.properties, PropertiesAt(*config, "properties"));
    ARROW_ASSIGN_OR_RAISE(address.headers, HeadersAt(*config, "headers"));
  }
  return io::Credentials{.source = "the remote signer",
                         .vended = true,
                         .signer = MakeRemoteSigner(table.session, std::move(address))};
}

// Anonymous where the catalog offers no signer.
Result<io::Credentials> AskForSigner(RestTable table, const std::stop_token& stop, bool once) {
  if (!table.session->fixes_delegation()) table.delegation = "remote-signing";
  ARROW_ASSIGN_OR_RAISE(const JsonDocument reply, table.Reload(stop, once));
  ARROW_ASSIGN_OR_RAISE(const io::Settings settings, table.Adopt(reply.root()));
  if (!OffersSigning(settings, reply.root())) return io::Credentials{.source = "the catalog"};
  return SignerFor(table, settings, reply.root().Find("remote-signing-config"));
}

// Answers null for other stores than S3, and where there turns out to be no signer.
class SignerProvider final : public io::CredentialProvider {
 public:
  using Fetch = std::function<Result<io::Credentials>(const std::stop_token&)>;

  SignerProvider(const runtime::Resources& resources, Fetch fetch)
      : signers_(io::RenewedCredentials(
            resources,
            [fetch = std::move(fetch), stop = stop_.get_token()] { return fetch(stop); })) {}
  SignerProvider(const SignerProvider&) = delete;
  SignerProvider& operator=(const SignerProvider&) = delete;
  ~SignerProvider() override { stop_.request_stop(); }

  void Get(std::string_view uri, std::stop_token stop, Callback done) override {
    if (io::SchemeOf(uri) != "s3") return done(io::CredentialsPtr());
    signers_->Get(uri, std::move(stop), [done = std::move(done)](Result<io::CredentialsPtr> found) {
      done(found.ok() && (*found)->anonymous() ? io::CredentialsPtr() : std::move(found));
    });
  }

  bool Expire(const io::CredentialsPtr& credentials) override {
    return credentials->signer && signers_->Expire(credentials);
  }

 private:
  std::stop_source stop_;
  const std::shared_ptr<io::CredentialProvider> signers_;
};

}  // namespace

Result<std::shared_ptr<io::CredentialProvider>> SignedAccess(
    const RestTable& table, const io::Settings& settings, Json reply,
    std::shared_ptr<std::atomic<bool>> declines) {
  if (RulesOutSigning(settings)) return nullptr;
  const RestSession& session = *table.session;
  std::optional<Result<io::Credentials>> first;
  // Nessie says false to those who did not ask. Without such a sign, it is worth a request only
  // where the user has no keys in sight.
  const bool may_sign = settings.Find({kSigningEnabled}) || session.Offers("POST", "/sign");
  if (OffersSigning(settings, reply)) {
    first = SignerFor(table, settings, reply.Find("remote-signing-config"));
  } else if (session.fixes_delegation() || (!may_sign && (*declines || HasKeysInSight(settings)))) {
    return nullptr;
  }
  auto fetch = [table, first, may_sign, has_signed = first.has_value(),
                declines = std::move(declines)](
                   const std::stop_token& stop) mutable -> Result<io::Credentials> {
    if (first && !first->ok()) return *first;
    if (first) return *std::exchange(first, std::nullopt);
    Result<io::Credentials> found = AskForSigner(table, stop, !may_sign && !has_signed);
    if (found.ok() && found->signer) {
      has_signed = true;
      return found;
    }
    // Catalogs that do not sign refuse the question in all sorts of ways.
    if (!has_signed) {
      if (found.ok()) *declines = true;
      return io::Credentials{};
    }
    // A plain failure, lest a table that is gone pass for a missing file.
    return Status::IOError("cannot renew its signer: ",
                           found.ok() ? "the catalog names none" : found.status().message());
  };
  return std::make_shared<SignerProvider>(*session.resources(), std::move(fetch));
}

std::shared_ptr<io::Store> OpenOwnStore(const std::shared_ptr<runtime::Resources>& resources,
                                        const io::Settings& settings) {
  if (!SaysToSign(settings) || RulesOutSigning(settings)) {
    return io::OpenStore(resources, settings, nullptr);
  }
  const auto fetch = [resources, settings](const std::stop_token&) -> Result<io::Credentials> {
    // The login is the catalog's, where the settings are those of a REST catalog.
    std::string uri = settings.Text({"uri"});
    if (!uri.starts_with("http")) uri = SignerUri(settings).value_or(io::Setting{}).value;
    if (uri.empty()) {
      return Status::Invalid(
          settings.Find({kSigningEnabled, "s3.signer"}).value_or(io::Setting{}).key,
          " asks for remote signing, but no s3.signer.uri or REST catalog is set");
    }
    ARROW_ASSIGN_OR_RAISE(auto session, RestSession::Unconfigured(
                                            resources, settings.WithCatalogs({}, {{"uri", uri}})));
    return SignerFor({std::move(session)}, settings, std::nullopt);
  };
  return io::OpenStore(resources, settings, std::make_shared<SignerProvider>(*resources, fetch));
}

}  // namespace calve::catalog

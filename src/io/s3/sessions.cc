#include "io/s3/sessions.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <pugixml.hpp>
#include <utility>

#include "io/blocking.h"
#include "io/remote/protocol.h"
#include "io/remote/service.h"

namespace calve::io {
namespace {

// Seconds, as S3 documents it. By this a wrong clock does no harm.
constexpr double kSessionLifetime = 300;

Result<Credentials> CreateSession(const S3Config& config, const BucketRoute& route,
                                  const Credentials& keys) {
  if (keys.anonymous() || keys.signer) return keys;
  if (config.unvouched && !keys.vended && !keys.token.empty()) {
    return Status::Invalid("the catalog names the endpoint ", config.endpoint,
                           ", and the credentials from ", keys.source,
                           " go only where you say; if you trust it, set s3.endpoint yourself");
  }
  HttpRequest request{.url = route.url + "?session="};
  SignForBucket(request, route, keys, /*of_session=*/false);
  Service service(config.Brief());
  const HttpResponse response = service.Send(request);
  if (response.outcome != HttpResponse::Outcome::kComplete) {
    return service.Parse(request, response).status();
  }
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  const pugi::xml_node given = document.child("CreateSessionResult").child("Credentials");
  // The store gave them, so they may go back to it.
  Credentials session{.access_key_id = given.child_value("AccessKeyId"),
                      .secret_access_key = given.child_value("SecretAccessKey"),
                      .token = given.child_value("SessionToken"),
                      .source = keys.source,
                      .lifetime = kSessionLifetime,
                      .vended = true};
  if (response.successful() && !session.access_key_id.empty()) return session;
  const pugi::xml_node error = document.child("Error");
  const std::string message = fmt::format(
      "the directory bucket gave no session (HTTP {} {}); check its name and s3.region (now {}), "
      "and that the credentials from {} may call s3express:CreateSession",
      response.status, service.Quotable(error.child_value("Code")), route.region, keys.source);
  return response.status == 403 ? AccessDenied(message) : Status::IOError(message);
}

class BucketSessions final : public CredentialProvider {
 public:
  BucketSessions(const runtime::Resources& resources, S3Config config,
                 std::shared_ptr<CredentialProvider> base)
      : resources_{.clock = resources.clock, .waiting = resources.waiting},
        config_(std::move(config)),
        base_(std::move(base)) {}

  void Get(std::string_view uri, std::stop_token stop, Callback done) override {
    ProviderFor(uri)->Get(uri, std::move(stop), std::move(done));
  }

  bool Expire(const CredentialsPtr& credentials) override {
    bool has_others = base_->Expire(credentials);
    const std::lock_guard lock(mutex_);
    for (const auto& [bucket, provider] : by_bucket_) {
      if (provider != base_) has_others |= provider->Expire(credentials);
    }
    return has_others;
  }

 private:
  std::shared_ptr<CredentialProvider> ProviderFor(std::string_view uri) {
    const std::string bucket = SplitUri(uri).bucket;
    const std::lock_guard lock(mutex_);
    std::shared_ptr<CredentialProvider>& provider = by_bucket_[bucket];
    if (provider) return provider;
    const Result<BucketRoute> route = FindBucketRoute(config_, bucket, config_.region);
    if (!route.ok() || !route->has_sessions()) return provider = base_;
    const auto fetch = [config = config_, route = *route, base = base_,
                        uri = std::string(uri)]() -> Result<Credentials> {
      ARROW_ASSIGN_OR_RAISE(const CredentialsPtr keys, AwaitCredentials(*base, uri));
      return CreateSession(config, route, *keys);
    };
    return provider = RenewedCredentials(resources_, fetch);
  }

  // Only what renewals need.
  const runtime::Resources resources_;
  const S3Config config_;
  const std::shared_ptr<CredentialProvider> base_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<CredentialProvider>> by_bucket_;
};

}  // namespace

void SignForBucket(HttpRequest& request, const BucketRoute& route, const Credentials& credentials,
                   bool of_session) {
  SignForAws(request, route.service, route.region, credentials);
  if (!request.signing || route.service == "s3") return;
  if (of_session && !credentials.token.empty()) {
    request.headers.back().first = "x-amz-s3session-token";
  }
  // libcurl adds this only for S3 proper. It is the hash of no bytes.
  request.headers.emplace_back("x-amz-content-sha256",
                               "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

std::shared_ptr<CredentialProvider> WithBucketSessions(const runtime::Resources& resources,
                                                       const S3Config& config,
                                                       std::shared_ptr<CredentialProvider> base) {
  return std::make_shared<BucketSessions>(resources, config, std::move(base));
}

}  // namespace calve::io

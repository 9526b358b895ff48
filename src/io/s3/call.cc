#include "io/s3/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/cancellation.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;

constexpr int kMostRedirects = 2;
constexpr size_t kLongestQuote = 300;

// A server's words, fit for one line of an error. Some servers echo the request.
std::string Quotable(std::string text, const Credentials& credentials) {
  for (const std::string* secret : {&credentials.secret_access_key, &credentials.token}) {
    if (secret->empty()) continue;
    for (size_t at = 0; (at = text.find(*secret, at)) != std::string::npos; at += secret->size()) {
      std::fill_n(text.begin() + static_cast<ptrdiff_t>(at), secret->size(), '*');
    }
  }
  text.resize(std::min(text.size(), kLongestQuote));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  if (text.ends_with('.')) text.pop_back();
  return text;
}

bool IsExpiry(const S3Error& error) {
  return error.code == "ExpiredToken" || error.code == "TokenRefreshRequired";
}

}  // namespace

std::string S3Service::RegionOf(const std::string& bucket) {
  const std::lock_guard lock(mutex_);
  const auto found = regions_.find(bucket);
  return found == regions_.end() ? config_.region : found->second;
}

void S3Service::LearnRegion(const std::string& bucket, std::string region) {
  const std::lock_guard lock(mutex_);
  regions_[bucket] = std::move(region);
}

S3Call::S3Call(std::shared_ptr<S3Service> service, std::string uri, CallContext context)
    : service_(std::move(service)),
      uri_(std::move(uri)),
      context_(std::move(context)),
      backoff_(service_->config().retry) {
  const size_t mark = uri_.find("://");
  if (mark == std::string::npos) return;
  const std::string_view path = std::string_view(uri_).substr(mark + 3);
  const size_t slash = path.find('/');
  bucket_ = path.substr(0, slash);
  if (slash != std::string_view::npos) key_ = path.substr(slash + 1);
}

void S3Call::Start() {
  if (IsPlainName(bucket_)) return Attempt();
  // Old Hadoop paths hold the keys before the bucket, so such a path is not quoted whole.
  const size_t at = bucket_.find(':') == std::string::npos ? std::string::npos : uri_.rfind('@');
  Fail(Status::Invalid(at == std::string::npos ? uri_ : "s3://..." + uri_.substr(at),
                       ": expected s3://BUCKET/KEY"));
}

void S3Call::NoteProgress() {
  backoff_ = Backoff(service_->config().retry);
  renewed_ = false;
}

void S3Call::Attempt(double delay) {
  service_->credentials().Get(
      uri_, context_.stop, [self = shared_from_this(), delay](Result<CredentialsPtr> credentials) {
        if (!credentials.ok()) return self->Fail(Within(self->uri_, credentials.status()));
        self->credentials_ = std::move(credentials).ValueUnsafe();
        self->Send(delay);
      });
}

void S3Call::Send(double delay) {
  region_ = service_->RegionOf(bucket_);
  HttpRequest request{.url = BucketUrl(service_->config(), bucket_, region_),
                      .stop = context_.stop,
                      .delay = delay};
  if (!credentials_->access_key_id.empty()) {
    request.signing = {"s3", region_, credentials_->access_key_id, credentials_->secret_access_key};
    if (!credentials_->token.empty()) {
      request.headers.emplace_back("x-amz-security-token", credentials_->token);
    }
  }
  if (const Status status = Prepare(request); !status.ok()) {
    return Fail(status.WithMessage(uri_, ": ", status.message()));
  }
  service_->http().Send(std::move(request), [self = shared_from_this()](const HttpResponse& reply) {
    self->Receive(reply);
  });
}

void S3Call::Count(int64_t Metrics::* counter, int64_t amount) const {
  if (context_.recorder && amount > 0) context_.recorder->Add(counter, amount);
}

void S3Call::Receive(const HttpResponse& response) {
  if (response.attempted) Count(&Metrics::requests);
  Count(&Metrics::bytes, response.received);
  if (response.outcome == Outcome::kCancelled) return Fail(runtime::CancelledStatus());

  if (response.outcome == Outcome::kComplete && (response.successful() || response.status == 416)) {
    const Status status = Accept(response);
    if (status.ok()) return;
    return status.IsIOError() ? Retry(response, status.message()) : Fail(Within(uri_, status));
  }
  const S3Error error = ParseS3Error(response.body);
  if (IsTransient(response) || error.code == "RequestTimeout") {
    return Retry(response, Describe(response, error));
  }
  if (Redirect(response, error) || (IsExpiry(error) && !std::exchange(renewed_, true) &&
                                    service_->credentials().Expire(credentials_))) {
    Count(&Metrics::retries);
    return Attempt();
  }
  Fail(Refusal(response, error));
}

void S3Call::Retry(const HttpResponse& response, const std::string& cause) {
  if (const std::optional<double> wait = backoff_.Next(response)) {
    Count(&Metrics::retries);
    return Attempt(*wait);
  }
  const int attempts = backoff_.failures();
  const std::string remedy =
      response.outcome == Outcome::kUnreachable
          ? fmt::format("check the network, and that {} is right (s3.endpoint, s3.region)",
                        BucketUrl(service_->config(), bucket_, region_))
          : "try again later, or raise s3.retry.num-retries or s3.request-timeout";
  Fail(Status::IOError(uri_, ": ", cause, "; gave up after ", attempts,
                       attempts == 1 ? " attempt; " : " attempts; ", remedy));
}

bool S3Call::Redirect(const HttpResponse& response, const S3Error& error) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return false;
  // Only a region is taken from the reply, never a host: credentials go where the user said.
  std::string region(response.Header("x-amz-bucket-region"));
  if (region.empty()) region = error.region;
  if (!IsPlainName(region) || region == region_ || ++redirects_ > kMostRedirects) return false;
  service_->LearnRegion(bucket_, std::move(region));
  return true;
}

std::string S3Call::Describe(const HttpResponse& response, const S3Error& error) const {
  if (response.outcome != Outcome::kComplete) return response.error;
  std::string text = fmt::format("HTTP {}", response.status);
  if (!error.code.empty()) text += " " + error.code;
  if (!error.message.empty()) text += ": " + error.message;
  return Quotable(std::move(text), *credentials_);
}

Status S3Call::Refusal(const HttpResponse& response, const S3Error& error) const {
  const std::string cause = Describe(response, error);
  const auto failure = [&](std::string_view remedy) {
    return Status::IOError(uri_, ": ", cause, "; ", remedy);
  };
  if (response.outcome == Outcome::kUntrusted) {
    return failure("name the certificates to trust with s3.ca-bundle or AWS_CA_BUNDLE");
  }
  if (error.code == "NoSuchBucket") return failure("check the bucket's name and s3.endpoint");
  if (response.status == 404) return NotFound(fmt::format("{}: no such object ({})", uri_, cause));
  if (IsExpiry(error)) return failure("renew the credentials from " + credentials_->source);
  if (error.code == "RequestTimeTooSkewed") return failure("set this machine's clock right");
  if (response.status == 401 || response.status == 403) {
    const std::string remedy =
        credentials_->access_key_id.empty()
            ? fmt::format(
                  "the request had no credentials, as {} gave none: set s3.access-key-id "
                  "and s3.secret-access-key, or AWS_PROFILE",
                  credentials_->source)
            : fmt::format("check that the credentials from {} are right and may read it",
                          credentials_->source);
    return AccessDenied(fmt::format("{}: access denied ({}); {}", uri_, cause, remedy));
  }
  return failure("check s3.endpoint, s3.region and s3.path-style-access");
}

}  // namespace calve::io

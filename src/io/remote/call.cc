#include "io/remote/call.h"

#include <fmt/format.h>

#include <utility>

#include "io/remote/signer.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;

constexpr int kMostRedirects = 2;

// The credentials' secrets, in each form that a server may echo.
std::vector<std::string> SecretsOf(const Credentials& credentials) {
  std::vector<std::string> secrets = {credentials.secret_access_key, credentials.token};
  if (const size_t at = credentials.token.find("sig="); at != std::string::npos) {
    const std::string rest = credentials.token.substr(at + 4);
    secrets.push_back(rest.substr(0, rest.find('&')));
  }
  return secrets;
}

}  // namespace

Place SplitUri(std::string_view uri) {
  const size_t mark = uri.find("://");
  if (mark == std::string_view::npos) return {};
  uri.remove_prefix(mark + 3);
  const size_t slash = uri.find('/');
  return {.bucket = std::string(uri.substr(0, slash)),
          .key = std::string(slash == std::string_view::npos ? "" : uri.substr(slash + 1))};
}

RemoteCall::RemoteCall(std::shared_ptr<RemoteService> service, std::string uri, CallContext context)
    : service_(std::move(service)),
      uri_(std::move(uri)),
      context_(std::move(context)),
      backoff_(service_->NewBackoff()) {}

void RemoteCall::NoteProgress() {
  backoff_ = service_->NewBackoff();
  renewals_ = 0;
}

void RemoteCall::Attempt(double delay) {
  if (const Status status = protocol().Locate(uri_).Value(&place_); !status.ok()) {
    return Fail(status);
  }
  service_->credentials->Get(
      uri_, context_.stop, [self = shared_from_this(), delay](Result<CredentialsPtr> credentials) {
        if (!credentials.ok()) return self->Fail(Within(self->uri_, credentials.status()));
        self->credentials_ = std::move(credentials).ValueUnsafe();
        self->Send(delay);
      });
}

void RemoteCall::Send(double delay) {
  Result<HttpRequest> request = Prepare(place_, *credentials_);
  if (!request.ok()) {
    return Fail(request.status().WithMessage(uri_, ": ", request.status().message()));
  }
  // Whoever sees a token can use it, and so too a signature that does not cover the host.
  const bool reusable =
      !credentials_->token.empty() || (!credentials_->anonymous() && !request->signing);
  if (reusable && !credentials_->vended && !place_.unvouched.empty()) {
    return Fail(Status::Invalid(
        uri_, ": the catalog names the endpoint ", place_.endpoint,
        " and vends no credentials for it, and those from ", credentials_->source,
        " go only where you say; if you trust it, set ", place_.unvouched, " to it yourself"));
  }
  request->stop = context_.stop;
  request->delay = delay;
  request->rank = context_.rank;
  if (credentials_->signer) return HaveSigned(std::move(request).ValueUnsafe());
  Transmit(std::move(request).ValueUnsafe());
}

void RemoteCall::HaveSigned(HttpRequest request) {
  // The answer may come at once, and another thread then go on with this call.
  const std::shared_ptr<RequestSigner> signer = credentials_->signer;
  const std::string region = place_.realm;
  const HttpRequest plain = request;
  signer->Sign(plain, region,
               [self = shared_from_this(),
                request = std::move(request)](Result<Signature> signature) mutable {
                 // What lets a client use a signer may expire, as keys do.
                 if (IsAccessDenied(signature.status()) && self->Renew()) return self->Attempt();
                 if (!signature.ok()) return self->Fail(Within(self->uri_, signature.status()));
                 request.url = std::move(signature->url);
                 self->signers_secrets_.clear();
                 for (auto& header : signature->headers) {
                   const std::string name = AsciiLower(header.first);
                   std::erase_if(request.headers,
                                 [&](const auto& own) { return AsciiLower(own.first) == name; });
                   if (name == "authorization" || name.ends_with("token")) {
                     self->signers_secrets_.push_back(header.second);
                   }
                   request.headers.push_back(std::move(header));
                 }
                 self->Transmit(std::move(request));
               });
}

void RemoteCall::Transmit(HttpRequest request) {
  service_->http.Send(std::move(request), [self = shared_from_this()](const HttpResponse& reply) {
    self->Receive(reply);
  });
}

bool RemoteCall::Renew() { return ++renewals_ == 1 && service_->credentials->Expire(credentials_); }

void RemoteCall::Count(int64_t Metrics::* counter, int64_t amount) const {
  if (context_.recorder && amount > 0) context_.recorder->Add(counter, amount);
}

void RemoteCall::Receive(const HttpResponse& response) {
  if (response.attempted) Count(&Metrics::requests, response.hedged ? 2 : 1);
  Count(&Metrics::bytes, response.received);
  if (response.outcome == Outcome::kCancelled) return Fail(runtime::CancelledStatus());
  service_->link_is_slow = response.link_is_slow;
  if (response.outcome == Outcome::kYielded) {
    Salvage();
    return Attempt();
  }

  if (response.outcome == Outcome::kComplete && (response.successful() || response.status == 416)) {
    const Status status = Accept(response);
    if (status.ok()) return;
    return status.IsIOError() ? Retry(response, status.message()) : Fail(Within(uri_, status));
  }
  const ServerError error = protocol().ParseError(response);
  if (IsTransient(response) || error.transient) return Retry(response, Describe(response, error));
  if (auto question = protocol().AskWhere(place_, error, *credentials_)) {
    return FindBucket(*std::move(question), Refusal(response, error));
  }
  if (!MendsAtOnce(response, error)) return Fail(Refusal(response, error));
  Count(&Metrics::retries);
  Attempt();
}

void RemoteCall::FindBucket(HttpRequest question, Status otherwise) {
  question.stop = context_.stop;
  question.rank = context_.rank;
  auto follow = [self = shared_from_this(),
                 otherwise = std::move(otherwise)](const HttpResponse& reply) {
    if (reply.outcome == Outcome::kCancelled) return self->Fail(runtime::CancelledStatus());
    self->Count(&Metrics::requests);
    if (++self->redirects_ > kMostRedirects ||
        !self->protocol().Follow(self->place_, self->protocol().ParseError(reply))) {
      return self->Fail(otherwise);
    }
    self->Count(&Metrics::retries);
    self->Attempt();
  };
  service_->http.Send(std::move(question), std::move(follow));
}

bool RemoteCall::MendsAtOnce(const HttpResponse& response, const ServerError& error) {
  if (protocol().Follow(place_, error)) return ++redirects_ <= kMostRedirects;
  if (credentials_->signer) return (error.expired || response.status == 403) && Renew();
  // A look-up that found no credentials may have met a passing fault. Azure refuses with 409 too.
  const bool stale = credentials_->anonymous() ? response.status == 401 || response.status == 403 ||
                                                     response.status == 409
                                               : error.expired && !credentials_->token.empty();
  return stale && Renew();
}

void RemoteCall::Retry(const HttpResponse& response, const std::string& cause) {
  Salvage();
  // Credentials may expire again while a call waits out a fault.
  renewals_ = 0;
  if (const std::optional<double> wait =
          backoff_.Next(response, place_.endpoint + "/" + place_.key)) {
    Count(&Metrics::retries);
    return Attempt(*wait);
  }
  const int attempts = backoff_.failures();
  const Protocol::Traits traits = protocol().traits();
  if (backoff_.has_met_outage()) {
    return Fail(Status::IOError(
        fmt::format("{}: {}; gave up on an outage of {} s; try again later, or raise "
                    "{}.retry.outage-timeout",
                    uri_, cause, service_->retry.outage_timeout, traits.prefix)));
  }
  const std::string remedy =
      response.outcome == Outcome::kUnreachable
          ? fmt::format("check the network, any proxy, and that {} is right ({})", place_.endpoint,
                        traits.address_settings)
          : fmt::format("try again later, or raise {0}.retry.num-retries or {0}.request-timeout",
                        traits.prefix);
  Fail(Status::IOError(uri_, ": ", cause, "; gave up after ", attempts,
                       attempts == 1 ? " attempt; " : " attempts; ", remedy));
}

std::string RemoteCall::Describe(const HttpResponse& response, const ServerError& error) const {
  if (response.outcome != Outcome::kComplete) return response.error;
  return Quotable(fmt::format("HTTP {}{}{}{}{}", response.status, error.code.empty() ? "" : " ",
                              error.code, error.message.empty() ? "" : ": ", error.message),
                  credentials_->signer ? signers_secrets_ : SecretsOf(*credentials_));
}

Status RemoteCall::Refusal(const HttpResponse& response, const ServerError& error) const {
  const Protocol::Traits traits = protocol().traits();
  const std::string cause = Describe(response, error);
  const std::string& source = credentials_->source;
  const auto failure = [&](std::string_view remedy) {
    return Status::IOError(uri_, ": ", cause, "; ", remedy);
  };
  if (response.outcome == Outcome::kUntrusted) {
    return failure(fmt::format("name the certificates to trust with {}.ca-bundle", traits.prefix));
  }
  if (!error.remedy.empty()) return failure(error.remedy);
  if (response.status == 404) return NotFound(fmt::format("{}: no such object ({})", uri_, cause));
  if (response.status == 407) return failure("give the proxy's user and password in its URL");
  if (response.status == 401 || response.status == 403) {
    const std::string remedy =
        credentials_->anonymous()
            ? fmt::format("the request had no credentials, as {} gave none: set {}", source,
                          traits.credential_settings)
            : fmt::format("check that the credentials from {} are right, current and may read it",
                          source);
    return AccessDenied(
        fmt::format("{}: access denied ({}); {}{}", uri_, cause, remedy, error.hint));
  }
  if (error.expired) return failure("renew the credentials from " + source);
  return failure(fmt::format("check {}", traits.address_settings));
}

}  // namespace calve::io

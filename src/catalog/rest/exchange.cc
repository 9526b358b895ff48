#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <utility>

#include "catalog/rest/session.h"

namespace calve::catalog {
namespace {

std::string PayloadHash(std::string_view body) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(body.data()), body.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

// One call, with each token that is tried for it: the table's, the login's, and a renewed one. It
// keeps itself alive, and runs on one thread at a time.
class RestSession::Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(RestSession& session, const RestCall& call, Callback done)
      : session_(session),
        plain_(session.RequestFor(call)),
        once_(call.once),
        without_login_(call.without_login),
        table_token_(call.token),
        done_(std::move(done)) {}

  void Attempt() {
    if (!table_token_.empty()) return Sign("Bearer " + table_token_);
    if (without_login_) return Sign("");
    With(*session_.tokens_, [this](const io::CredentialsPtr& own) {
      own_ = own;
      Sign(own->token.empty() ? "" : session_.login_.scheme + " " + own->token);
    });
  }

 private:
  void With(io::CredentialProvider& provider, std::function<void(const io::CredentialsPtr&)> next) {
    provider.Get("", plain_.stop,
                 [self = shared_from_this(),
                  next = std::move(next)](const Result<io::CredentialsPtr>& given) {
                   if (!given.ok()) return self->done_(given.status());
                   next(*given);
                 });
  }

  void Sign(const std::string& authorization) {
    io::HttpRequest request = plain_;
    const bool signs = session_.signing_ && !without_login_;
    if (!authorization.empty()) {
      std::erase_if(request.headers, [](const auto& set) { return set.first == "authorization"; });
      // A signature takes the usual header, and a gateway passes this one on.
      request.headers.emplace_back(signs ? "original-authorization" : "authorization",
                                   authorization);
    }
    if (!signs) return Send(std::move(request));
    // libcurl adds this for S3 alone, and Java and PyIceberg for a catalog too.
    request.headers.emplace_back("x-amz-content-sha256", PayloadHash(request.body));
    const AwsSigner& signer = *session_.signing_;
    With(*signer.credentials,
         [this, &signer, request = std::move(request)](const io::CredentialsPtr& keys) mutable {
           if (const Status status = signer.Sign(request, keys); !status.ok()) return done_(status);
           Send(std::move(request));
         });
  }

  void Send(io::HttpRequest request) {
    session_.service_->Start(
        std::move(request), once_, [self = shared_from_this()](io::HttpResponse response) {
          const bool is_refused = response.status == 401 || response.status == 419;
          if (is_refused && self->TakeNextToken()) return self->Attempt();
          self->done_(std::move(response));
        });
  }

  bool TakeNextToken() {
    if (without_login_) return false;
    if (!std::exchange(table_token_, "").empty()) return true;
    return !std::exchange(renewed_, true) && session_.tokens_->Expire(own_);
  }

  RestSession& session_;
  const io::HttpRequest plain_;
  const bool once_;
  const bool without_login_;
  std::string table_token_;
  io::CredentialsPtr own_;
  bool renewed_ = false;
  const Callback done_;
};

void RestSession::Start(const RestCall& call, Callback done) {
  std::make_shared<Exchange>(*this, call, std::move(done))->Attempt();
}

}  // namespace calve::catalog

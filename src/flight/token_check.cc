#include "flight/token_check.h"

#include <arrow/flight/server.h>
#include <arrow/util/string.h>

#include "flight/secrets.h"

namespace calve::flight {
namespace {

// Compares digests, so that not even the token's length shows in the time taken.
class TokenCheck final : public rpc::ServerMiddlewareFactory {
 public:
  TokenCheck(std::string salt, std::string digest)
      : salt_(std::move(salt)), digest_(std::move(digest)) {}

  Status StartCall(const rpc::CallInfo& /*info*/, const rpc::ServerCallContext& call,
                   std::shared_ptr<rpc::ServerMiddleware>* /*middleware*/) override {
    constexpr std::string_view kScheme = "Bearer ";
    const auto header = call.incoming_headers().find("authorization");
    if (header == call.incoming_headers().end() ||
        !arrow::internal::AsciiEqualsCaseInsensitive(header->second.substr(0, kScheme.size()),
                                                     kScheme)) {
      return rpc::MakeFlightError(
          rpc::FlightStatusCode::Unauthenticated,
          "this server requires a token, in the header 'authorization: Bearer TOKEN'");
    }
    ARROW_ASSIGN_OR_RAISE(const auto given, Sign(salt_, header->second.substr(kScheme.size())));
    if (SameInConstantTime(given, digest_)) return Status::OK();
    return rpc::MakeFlightError(rpc::FlightStatusCode::Unauthenticated, "the token is wrong");
  }

 private:
  const std::string salt_;
  const std::string digest_;
};

}  // namespace

Result<std::shared_ptr<rpc::ServerMiddlewareFactory>> RequireToken(const std::string& token) {
  ARROW_RETURN_NOT_OK(CheckToken(token));
  ARROW_ASSIGN_OR_RAISE(std::string salt, RandomSecret());
  ARROW_ASSIGN_OR_RAISE(std::string digest, Sign(salt, token));
  return std::make_shared<TokenCheck>(std::move(salt), std::move(digest));
}

}  // namespace calve::flight

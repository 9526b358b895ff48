#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/service.h"

namespace calve::catalog {

/// How a client proves itself to a REST catalog. A plain value.
struct Login {
  /// A whole Authorization header to start with, or empty.
  std::string header;
  /// The body of an OAuth2 token request, or empty where tokens cannot be had.
  std::string form;
  std::string token_url;

  bool operator==(const Login& other) const = default;
};

/// Reads Java's and PyIceberg's properties, and tells `service` the secrets among them. `base` is
/// the catalog's address.
Result<Login> ParseLogin(const io::Settings& settings, const std::string& base, Service& service);

/// Who signs requests to the catalog at `base`, if the properties ask for SigV4.
Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base);

/// Keeps an Authorization header fresh, one renewal at a time. Thread-safe.
class Authorizer {
 public:
  /// `service` must outlive it.
  Authorizer(Login login, Service& service, std::shared_ptr<runtime::Clock> clock)
      : login_(std::move(login)), service_(service), clock_(std::move(clock)) {}

  const Login& login() const { return login_; }
  /// Empty where there is no login. Blocks while a token is fetched.
  Result<std::string> Header(const std::stop_token& stop);
  /// Notes that the catalog refused this header. Returns whether `Header` may have another.
  bool Expire(const std::string& header);

 private:
  Status FetchToken(const std::stop_token& stop);

  const Login login_;
  Service& service_;
  const std::shared_ptr<runtime::Clock> clock_;
  std::mutex mutex_;
  std::string header_ = login_.header;
  std::optional<double> renew_at_;
};

}  // namespace calve::catalog

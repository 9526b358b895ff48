#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/service.h"
#include "io/gcs/default_credentials.h"

namespace calve::catalog {

/// How a client proves itself to a REST catalog. A plain value.
struct Login {
  /// Of the Authorization header.
  std::string scheme = "Bearer";
  /// What to start with, or empty.
  std::string token;

  // Where further tokens come from: at most one of an OAuth2 request, Google and Entra.
  io::Form form;
  io::HttpHeaders token_headers;
  std::string token_url;
  std::optional<io::GoogleGrant> google;
  std::string entra_scope;

  bool operator==(const Login& other) const = default;
};

/// The `header.*` properties, by their names in lower case.
Properties HeadersIn(const io::Settings& settings);

/// Reads Java's and PyIceberg's properties. `base` is the catalog's address.
Result<Login> ParseLogin(const io::Settings& settings, const std::string& base);

/// Gives the login's token, and renews it if it can, until `stop`. Empty where there is none.
std::shared_ptr<io::CredentialProvider> TokensOf(const Login& login, const io::Settings& settings,
                                                 const runtime::Resources& resources,
                                                 std::shared_ptr<io::Service> service,
                                                 std::stop_token stop);

/// Who signs requests to the catalog at `base`, if the properties ask for SigV4.
Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base);

}  // namespace calve::catalog

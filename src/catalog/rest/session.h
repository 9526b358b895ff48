#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include "catalog/name.h"
#include "catalog/service.h"

namespace calve::catalog {

/// How a client proves itself to a REST catalog. A plain value.
struct Login {
  /// Of the Authorization header.
  std::string scheme = "Bearer";
  /// What to start with, or empty.
  std::string token;
  /// An OAuth2 token request, or empty where tokens cannot be had.
  io::Form form;
  std::string token_url;

  bool operator==(const Login& other) const = default;
};

/// Reads Java's and PyIceberg's properties. `base` is the catalog's address.
Result<Login> ParseLogin(const io::Settings& settings, const std::string& base);

/// Gives the login's token, and renews it if it can, until `stop`. Empty where there is none.
std::shared_ptr<io::CredentialProvider> TokensOf(const Login& login,
                                                 const runtime::Resources& resources,
                                                 std::shared_ptr<io::Service> service,
                                                 std::stop_token stop);

/// Who signs requests to the catalog at `base`, if the properties ask for SigV4.
Result<std::optional<AwsSigner>> ParseSigning(const runtime::Resources& resources,
                                              const io::Settings& settings,
                                              const std::string& base);

struct RestCall {
  std::string method = "GET";
  /// Escaped, below the catalog's prefix, and with any query.
  std::string path;
  /// JSON, or empty.
  std::string body;
  /// A table's own bearer token, tried before the catalog's login.
  std::string token;
  std::stop_token stop;
  /// Seconds to wait first.
  double delay = 0;
  /// No retries.
  bool once = false;
  /// If set, it is handed the body of a successful reply, and gives what is to be parsed of it.
  std::function<std::string(std::string)> abridge;
};

/// A client of one REST catalog, configured as that catalog asks. Calls block. Thread-safe.
class RestSession {
 public:
  static Result<std::shared_ptr<RestSession>> Connect(
      const std::shared_ptr<runtime::Resources>& resources, const io::Settings& client);
  RestSession(const RestSession&) = delete;
  RestSession& operator=(const RestSession&) = delete;
  ~RestSession() { stop_.request_stop(); }

  const std::shared_ptr<runtime::Resources>& resources() const { return resources_; }
  /// The catalog's defaults, under the client's properties, under the catalog's overrides.
  const io::Settings& settings() const { return settings_; }
  bool signs_for_glue() const { return signing_ && signing_->service == "glue"; }
  io::Service& service() { return *service_; }

  /// Whether the catalog lists this endpoint, with a path below that of a table.
  bool Offers(std::string_view method, std::string_view below_table) const;

  /// Escaped, for a path or a query.
  std::string Escape(const Namespace& levels) const;
  /// `kind` is "tables" or "views".
  std::string PathOf(const TableName& table, std::string_view kind = "tables") const;

  /// `status`, if given, is set to that of the HTTP reply.
  Result<JsonDocument> Call(const RestCall& call, int* status = nullptr);

 private:
  explicit RestSession(std::shared_ptr<runtime::Resources> resources)
      : resources_(std::move(resources)) {}

  Status Configure(io::Settings settings);
  Status FetchConfig();
  io::HttpRequest RequestFor(const RestCall& call) const;
  std::string RemedyForDenial() const;

  // None changes after `Connect`.
  const std::shared_ptr<runtime::Resources> resources_;
  io::Settings settings_{{}, {}};
  std::shared_ptr<io::Service> service_;
  Login login_;
  std::shared_ptr<io::CredentialProvider> tokens_;
  std::stop_source stop_;
  std::optional<AwsSigner> signing_;
  std::string base_;
  /// Escaped. Empty, or with a slash at its end.
  std::string prefix_;
  std::set<std::string> endpoints_;
  bool takes_idempotency_keys_ = false;
};

/// The map under `key`, or none. A failure quotes no value, as these maps hold secrets.
Result<Properties> PropertiesAt(Json json, std::string_view key);

}  // namespace calve::catalog

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include "catalog/name.h"
#include "catalog/rest/auth.h"
#include "catalog/service.h"

namespace calve::catalog {

inline constexpr const char* kDelegationHeader = "x-iceberg-access-delegation";

struct RestCall {
  std::string method = "GET";
  /// Escaped, below the catalog's prefix, and with any query.
  std::string path;
  /// If set, the whole address, in the path's place.
  std::string url;
  /// Over the session's, with names in lower case. An empty value drops one.
  Properties headers;
  /// JSON, or empty.
  std::string body;
  /// A table's own bearer token, tried before the catalog's login.
  std::string token;
  /// Sends none of the session's tokens, headers or signatures.
  bool without_login = false;
  std::stop_token stop;
  io::Rank rank;
  /// Seconds to wait first.
  double delay = 0;
  /// No retries.
  bool once = false;
  /// If set, it is handed the body of a successful reply, and gives what is to be parsed of it.
  std::function<std::string(std::string)> abridge;
  /// If set, it gets the reply's ETag. One that it holds already is sent as If-None-Match.
  std::string* etag = nullptr;
};

/// A client of one REST catalog, configured as that catalog asks. Thread-safe.
class RestSession {
 public:
  /// Blocks.
  static Result<std::shared_ptr<RestSession>> Connect(
      const std::shared_ptr<runtime::Resources>& resources, const io::Settings& client);
  /// With the client's login at `uri`, which is asked for nothing yet, not even its configuration.
  static Result<std::shared_ptr<RestSession>> Unconfigured(
      const std::shared_ptr<runtime::Resources>& resources, const io::Settings& client);
  RestSession(const RestSession&) = delete;
  RestSession& operator=(const RestSession&) = delete;
  ~RestSession() { stop_.request_stop(); }

  const std::shared_ptr<runtime::Resources>& resources() const { return resources_; }
  /// The catalog's defaults, under the client's properties, under the catalog's overrides.
  const io::Settings& settings() const { return settings_; }
  bool signs_for_glue() const { return signing_ && signing_->service == "glue"; }
  io::Service& service() { return *service_; }
  /// Whether the settings say which access to ask for, so that there is nothing to try.
  bool fixes_delegation() const { return headers_.contains(kDelegationHeader); }

  /// With no slash at its end.
  const std::string& base() const { return base_; }
  /// What lies between that and a call's path, with a slash at each end.
  std::string root() const { return "/v1/" + prefix_; }

  /// Whether the catalog lists this endpoint, with a path below that of a table.
  bool Offers(std::string_view method, std::string_view below_table) const;

  /// Escaped, for a path or a query.
  std::string Escape(const Namespace& levels) const;
  /// `kind` is "tables" or "views".
  std::string PathOf(const TableName& table, std::string_view kind = "tables") const;

  /// Blocks. `status`, if given, is set to that of the HTTP reply.
  Result<JsonDocument> Call(const RestCall& call, int* status = nullptr);

  /// The two halves of `Call`. `Start` never blocks, and `done` runs as a store's callback does.
  /// The session must last until then.
  using Callback = std::function<void(Result<io::HttpResponse>)>;
  void Start(const RestCall& call, Callback done);
  Result<JsonDocument> Parse(const RestCall& call, const io::HttpResponse& response) const;

 private:
  class Exchange;

  explicit RestSession(std::shared_ptr<runtime::Resources> resources)
      : resources_(std::move(resources)) {}

  Status Configure(io::Settings settings);
  Status FetchConfig();
  std::string UrlOf(const RestCall& call) const;
  io::HttpRequest RequestFor(const RestCall& call) const;
  std::string RemedyForDenial() const;

  // None changes after `Connect`.
  const std::shared_ptr<runtime::Resources> resources_;
  io::Settings settings_{{}, {}};
  std::shared_ptr<io::Service> service_;
  Properties headers_;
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

/// Refuses an address from the catalog, for the setting `key`, that is less safe than `from`.
Status CheckStaysEncrypted(std::string_view key, std::string_view from, std::string_view to);

/// The map under `key`, or none. A failure quotes no value, as these maps hold secrets.
Result<Properties> PropertiesAt(Json json, std::string_view key);

}  // namespace calve::catalog

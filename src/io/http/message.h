#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "io/rank.h"

namespace calve::io {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpResponse {
  enum class Outcome {
    /// The whole reply came, or as much of it as `on_body` wanted.
    kComplete,
    kCancelled,
    /// It was ended to make way on a full link. Nothing failed, and it should be sent again.
    kYielded,
    /// No connection could be made.
    kUnreachable,
    /// A reset, a stall or a body cut short.
    kInterrupted,
    /// The server's certificate is not trusted.
    kUntrusted,
    /// Anything else that another try would not mend.
    kFailed,
  };

  Outcome outcome = Outcome::kComplete;
  /// Why the outcome is not kComplete.
  std::string error;
  /// False for a request that was cancelled before its turn.
  bool attempted = false;
  /// Whether a second copy was sent.
  bool hedged = false;
  /// Whether few bytes a second have lately come from this server.
  bool link_is_slow = false;
  /// From its turn to its end.
  double seconds = 0;

  /// Zero where no reply came.
  int status = 0;
  /// With names in lower case.
  HttpHeaders headers;
  /// What did not go to `on_body`. That of a reply other than 2xx may be cut short.
  std::string body;
  /// The bytes of a 2xx body that arrived, for either copy.
  int64_t received = 0;

  bool successful() const { return status >= 200 && status < 300; }
  /// Empty where there is none.
  std::string_view Header(std::string_view lower_case_name) const;
};

/// What AWS Signature Version 4 needs. A session token goes in a header, which is signed too.
struct AwsSigning {
  std::string service;
  std::string region;
  std::string access_key_id;
  std::string secret_access_key;
};

struct HttpRequest {
  std::string method = "GET";
  /// http or https, already escaped. The path is sent as it is, `..` and `//` included.
  std::string url;
  HttpHeaders headers;
  std::string body;
  std::optional<AwsSigning> signing;

  /// If set, takes each piece of a 2xx body, on an event loop, once the status and headers
  /// are known. It returns whether to go on.
  std::function<bool(const HttpResponse&, std::string_view)> on_body;
  std::stop_token stop;
  /// Seconds to wait first.
  double delay = 0;
  Rank rank;
  /// The length of the reply's body, as far as it is known.
  int64_t expected_bytes = 0;
  /// Whether a second copy may be sent if this one is slow. If that copy wins, its whole body is in
  /// the response, whatever `on_body` has had from the first. Only such a request may yield.
  bool may_hedge = false;
  /// Whether the server may gzip its reply, which is then inflated as it comes.
  bool takes_gzip = false;
  /// A longer 2xx body fails the request, unless it goes to `on_body`.
  size_t longest_body = size_t{1} << 30;
};

/// Plain values. Times are seconds.
struct HttpOptions {
  /// To one endpoint. All endpoints together take at most a third of the process's descriptors.
  int max_connections = 512;
  double connect_timeout = 5;
  /// An attempt ends when it has not had another KiB for this long.
  double stall_timeout = 20;
  /// A connection that is not used for this long is closed. S3 itself waits about 20 seconds.
  double idle_timeout = 15;
  bool hedging = true;
  /// No request is hedged sooner.
  double least_hedge_wait = 0.25;
  /// A PEM file. Empty means the system's certificates.
  std::string ca_bundle;
  /// Unset means the usual variables decide; empty means none.
  std::optional<std::string> proxy;
  /// PEM files by which the client proves itself, or empty. The first may hold the key too.
  std::string client_certificate;
  std::string client_key;
};

/// Whether the server asks for fewer requests.
inline bool IsThrottling(const HttpResponse& response) {
  return response.status == 429 || response.status == 503;
}

/// The status, or what went wrong. It has none of the server's words, and so no secret.
std::string SummaryOf(const HttpResponse& response);

/// `SCHEME://HOST:PORT`, without any user or password.
std::string OriginOf(std::string_view url);

/// The origin and the path, without the query, which may hold a signature.
std::string WithoutSecrets(std::string_view url);

/// The bundle that `options` names, or else the system's, or "" to leave the choice to libcurl.
std::string CaBundle(const HttpOptions& options);

/// A server's words, fit for one short line of an error. As some servers echo the request,
/// `secrets` are blanked out, escaped or not.
std::string Quotable(std::string text, const std::vector<std::string>& secrets);

/// Percent-encodes all but letters, digits, `-._~` and what is in `keep`.
std::string UrlEscape(std::string_view text, std::string_view keep = "");

using Form = std::vector<std::pair<std::string, std::string>>;

/// `name=value&...`, escaped.
std::string EncodeForm(const Form& form);
/// The same, without the fields that are empty.
std::string EncodeQuery(Form query);

/// A whole string of decimal digits, or nothing.
inline std::optional<int64_t> ParseCount(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : ParseNumber<int64_t>(text);
}

}  // namespace calve::io

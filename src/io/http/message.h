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

namespace calve::io {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpResponse {
  enum class Outcome {
    /// The whole reply came, or as much of it as `on_body` wanted.
    kComplete,
    kCancelled,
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

  /// If set, takes each piece of a 2xx body, on the client's thread, once the status and headers
  /// are known. It returns whether to go on.
  std::function<bool(const HttpResponse&, std::string_view)> on_body;
  std::stop_token stop;
  /// Seconds to wait first, after which the request goes ahead of those that queue.
  double delay = 0;
  /// Whether a second copy may be sent if this one is slow. If that copy wins, its whole body is in
  /// the response, whatever `on_body` has had from the first.
  bool may_hedge = false;
  /// A longer 2xx body fails the request, unless it goes to `on_body`.
  size_t longest_body = size_t{1} << 30;
};

/// Plain values. Times are seconds.
struct HttpOptions {
  /// Fewer are used where the process may not open twice as many files.
  int max_connections = 512;
  double connect_timeout = 5;
  /// An attempt ends when it has not had another KiB for this long.
  double stall_timeout = 20;
  bool hedging = true;
  /// No request is hedged sooner.
  double least_hedge_wait = 0.25;
  /// A PEM file. Empty means the system's certificates.
  std::string ca_bundle;
  /// Unset means the usual variables decide; empty means none.
  std::optional<std::string> proxy;
};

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

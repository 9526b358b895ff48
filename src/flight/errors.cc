#include "flight/errors.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace calve::flight {
namespace {

constexpr std::string_view kBusyMark = "busy";
// The message travels twice, once with each odd byte as three, in trailers of at most 8 KiB.
constexpr size_t kMostErrorBytes = 1600;

// gRPC tells these apart only by its words, which are for its own developers. The first counts.
constexpr std::pair<std::string_view, std::string_view> kCausesOfLoss[] = {
    {"connection refused", "Connection refused; check the address, and that the server is running"},
    {"resolv", "the host's name is not known; check the address"},
    {"dns", "the host's name is not known; check the address"},
    {"certificate verify failed",
     "its certificate is not trusted; name the certificates to trust, as a PEM file"},
    {"peer name", "its certificate is for another host; use a name that the certificate has"},
    {"hostname verification",
     "its certificate is for another host; use a name that the certificate has"},
    {"empty address list", "the certificates to trust cannot be used; they must be in PEM"},
    {"channel security", "the certificates to trust cannot be used; they must be in PEM"},
    {"wrong version number", "it does not speak TLS; use grpc://"},
    {"http1.x", "it is an HTTP server, and no Flight server"},
    {"failed parsing http/2", "it is no Flight server"},
    {"proxy", "the proxy did not pass the connection on; check https_proxy and no_proxy"},
    {"timed out", "it did not answer in time"},
    {"timeout", "it did not answer in time"},
    {"deadline", "it did not answer in time"},
    {"unreachable", "the network does not reach it"},
    {"no route", "the network does not reach it"},
    {"failed to connect",
     "it hung up before any call; check that it is a Flight server, and whether it takes "
     "grpc:// or grpc+tls://"}};

std::string_view CauseOfLoss(const std::string& message) {
  std::string words = AsciiLower(message);
  // BoringSSL has OpenSSL's words, with these between them.
  std::ranges::replace(words, '_', ' ');
  for (const auto& [sign, cause] : kCausesOfLoss) {
    if (words.find(sign) != std::string::npos) return cause;
  }
  return "the connection was lost; the server may have stopped";
}

}  // namespace

Status Busy(const std::string& message) {
  return rpc::MakeFlightError(rpc::FlightStatusCode::Unavailable, message, std::string(kBusyMark));
}

Status Denied(const std::string& message) {
  return rpc::MakeFlightError(rpc::FlightStatusCode::Unauthorized, message);
}

Status NotServed(std::string_view what) {
  return Status::NotImplemented(
      "this server has no ", what,
      ": it gives rows by plain Arrow Flight, not Flight SQL. Call GetFlightInfo with a table's "
      "name as the path, or with a JSON command");
}

Status RefuseFlightSql(std::string_view message) {
  // A protobuf Any starts with a tag and a length, of a byte each, and then its type.
  constexpr std::string_view kType = "type.googleapis.com/arrow.flight.protocol.sql.";
  const bool is_sql = message.size() > 2 && message.substr(2).starts_with(kType);
  return is_sql ? NotServed("SQL") : Status::OK();
}

Status ForClient(const Status& status) {
  if (status.ok()) return status;
  std::string message = status.message();
  if (message.size() > kMostErrorBytes) {
    // The start names the file, and the end the cause.
    size_t from = kMostErrorBytes / 2;
    size_t to = message.size() - from;
    while (from > 0 && ContinuesCharacter(message[from])) --from;
    while (to < message.size() && ContinuesCharacter(message[to])) ++to;
    message.replace(from, to - from, " ... ");
  }
  // gRPC has no code for a result that is too large, and the remedy is another request.
  const auto code = status.IsCapacityError() ? arrow::StatusCode::Invalid : status.code();
  return {code, std::move(message), rpc::FlightStatusDetail::UnwrapStatus(status)};
}

bool IsBusy(const Status& status) {
  const auto detail = rpc::FlightStatusDetail::UnwrapStatus(status);
  return detail != nullptr && detail->extra_info() == kBusyMark;
}

bool IsLost(const Status& status) {
  if (status.IsCancelled()) return true;
  const auto detail = rpc::FlightStatusDetail::UnwrapStatus(status);
  if (detail == nullptr || IsBusy(status)) return false;
  using enum rpc::FlightStatusCode;
  const rpc::FlightStatusCode code = detail->code();
  return code == Unavailable || code == Cancelled || code == TimedOut || code == Internal;
}

Status FromServer(std::string_view where, const Status& status) {
  if (status.ok()) return status;
  std::string_view message = status.message();
  for (const std::string_view tail : {". gRPC client debug context", ". Detail: "}) {
    message = message.substr(0, message.find(tail));
  }
  constexpr std::string_view kLead = "with message: ";
  if (message.starts_with("Flight ") || message.starts_with("gRPC ")) {
    if (const size_t at = message.find(kLead); at != std::string_view::npos) {
      message.remove_prefix(at + kLead.size());
    }
  }
  if (IsLost(status) && (status.detail() || status.message() != message)) {
    message = CauseOfLoss(std::string(message));
  } else if (status.IsNotImplemented() && (message.empty() || message == "NYI")) {
    message = "it is a gRPC server, but not calve's";
  }
  return status.WithMessage(where, ": ", message);
}

}  // namespace calve::flight

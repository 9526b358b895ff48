#include "flight/errors.h"

namespace calve::flight {
namespace {

constexpr std::string_view kBusyMark = "busy";
// The message travels twice, once with each odd byte as three, in trailers of at most 8 KiB.
constexpr size_t kMostErrorBytes = 1600;

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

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
  return status.WithMessage(where, ": ", message);
}

}  // namespace calve::flight

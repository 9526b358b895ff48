#include "flight/endpoint.h"

#include <algorithm>

#include "flight/connection.h"
#include "flight/ticket.h"

namespace calve::flight {
namespace {

// A server's own answer would only be repeated by that server.
bool IsFinal(const Status& failure) {
  return !failure.ok() && !IsLost(failure) && !IsBusy(failure);
}

// Answers come before lost connections, since they say more.
Status Summarise(std::vector<Status> failures) {
  std::erase_if(failures, [](const Status& failure) { return failure.ok(); });
  std::ranges::stable_partition(failures, IsFinal);
  if (failures.size() == 1) return failures.front().WithDetail(nullptr);
  std::string message = "no worker could give a part of the scan";
  for (const Status& failure : failures) message.append("\n").append(failure.message());
  return {IsFinal(failures.front()) ? failures.front().code() : arrow::StatusCode::IOError,
          message};
}

}  // namespace

Result<std::vector<Address>> UsableLocations(const rpc::FlightEndpoint& endpoint,
                                             const Address& coordinator) {
  if (endpoint.locations.empty()) return std::vector{coordinator};
  std::vector<Address> usable;
  for (const rpc::Location& location : endpoint.locations) {
    ARROW_ASSIGN_OR_RAISE(Address address, Address::FromUri(location.ToString()));
    if (address.tls || !coordinator.tls) usable.push_back(std::move(address));
  }
  if (!usable.empty()) return usable;
  return Status::Invalid("it was reached by TLS, but its worker ",
                         endpoint.locations.front().ToString(),
                         " has none, and would get the token and send the rows in clear");
}

Endpoint::Endpoint(rpc::Ticket ticket, std::vector<Address> locations,
                   std::shared_ptr<arrow::Schema> schema, const FlightReadOptions& options)
    : locations_(std::move(locations)),
      schema_(std::move(schema)),
      options_(options),
      ticket_(std::move(ticket)) {}

Status Endpoint::Read(const Consumer& consume, const std::stop_token& stop) {
  std::vector<Status> failures(locations_.size());
  Backoff backoff(options_);
  do {
    for (size_t i = 0; i < locations_.size(); ++i) {
      if (IsFinal(failures[i])) continue;
      current_ = i;
      const int64_t rows_before = rows_;
      const Status status = ReadFrom(locations_[i], consume, stop);
      if (status.ok() || stop.stop_requested()) {
        is_finished_ = true;
        return status;
      }
      failures[i] = FromServer(locations_[i].ToUri(), status);
      if (rows_ > rows_before) backoff = Backoff(options_);
    }
  } while (!std::ranges::all_of(failures, IsFinal) &&
           backoff.Wait(std::ranges::any_of(failures, IsBusy), stop));
  return Summarise(std::move(failures));
}

Status Endpoint::ReadFrom(const Address& location, const Consumer& consume,
                          const std::stop_token& stop) {
  ++attempts_;
  ARROW_ASSIGN_OR_RAISE(const auto connection, Connection::To(location, options_));
  ARROW_ASSIGN_OR_RAISE(const auto stream, connection->client().DoGet(
                                               connection->call(), ResumeAfter(rows_, ticket())));
  const std::stop_callback on_stop(stop, [&] { stream->Cancel(); });
  const auto take_all = [&] {
    ARROW_ASSIGN_OR_RAISE(const auto schema, stream->GetSchema());
    if (!schema->Equals(*schema_)) {
      return Status::Invalid("its columns are not those that were planned");
    }
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const rpc::FlightStreamChunk chunk, stream->Next());
      if (chunk.data == nullptr && chunk.app_metadata == nullptr) return Status::OK();
      if (chunk.data == nullptr) continue;
      if (!chunk.data->Validate().ok()) return Status::Invalid("it sent a damaged batch");
      ARROW_RETURN_NOT_OK(consume(chunk.data));
      rows_ += chunk.data->num_rows();
    }
  };
  Status status = take_all();
  // Else destroying the stream would read it to its end.
  if (!status.ok()) stream->Cancel();
  return status;
}

void Endpoint::Renew(const std::stop_token& stop) {
  const size_t first = current_;
  for (size_t i = 0; i < locations_.size() && !is_finished_ && !stop.stop_requested(); ++i) {
    const auto connection = Connection::To(locations_[(first + i) % locations_.size()], options_);
    if (!connection.ok()) continue;
    rpc::RenewFlightEndpointRequest request;
    request.endpoint.ticket = ticket();
    auto renewed = (*connection)->client().RenewFlightEndpoint((*connection)->call(), request);
    if (!renewed.ok()) continue;
    const std::scoped_lock lock(mutex_);
    ticket_ = std::move(renewed->ticket);
    return;
  }
}

rpc::Ticket Endpoint::ticket() const {
  const std::scoped_lock lock(mutex_);
  return ticket_;
}

}  // namespace calve::flight

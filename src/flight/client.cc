#include "calve/flight.h"
#include "flight/connection.h"
#include "flight/remote_reader.h"
#include "flight/request.h"
#include "flight/secrets.h"

namespace calve {
namespace flight {
namespace {

Status CheckReadOptions(const FlightReadOptions& options) {
  if (options.streams < 1) return Status::Invalid("at least one stream must be read at a time");
  if (options.batch_size < 1) return Status::Invalid("the batch size must be at least 1");
  if (options.timeout.count() < 1 || options.timeout > std::chrono::days(1)) {
    return Status::Invalid("the timeout must be from a second to a day");
  }
  return CheckToken(options.token);
}

Result<std::shared_ptr<Reader>> PlanAndRead(const Address& coordinator, const std::string& table,
                                            const FlightReadOptions& options) {
  const rpc::FlightDescriptor descriptor = DescribeScan(table, options);
  ARROW_ASSIGN_OR_RAISE(const auto connection, Connection::To(coordinator, options));
  Backoff backoff(options);
  while (true) {
    const auto info = connection->client().GetFlightInfo(connection->call(), descriptor);
    if (info.ok()) return ReadEndpoints(**info, coordinator, options);
    if (!IsBusy(info.status()) || !backoff.Wait(/*is_busy=*/true, {})) return info.status();
  }
}

}  // namespace
}  // namespace flight

arrow::Result<std::shared_ptr<Reader>> ReadFlight(const std::string& uri,
                                                  const FlightReadOptions& options) {
  ARROW_RETURN_NOT_OK(flight::CheckReadOptions(options));
  std::string table;
  ARROW_ASSIGN_OR_RAISE(const auto coordinator, flight::Address::FromUri(uri, &table));
  auto reader = flight::PlanAndRead(coordinator, table, options);
  if (!reader.ok()) return flight::FromServer(uri, reader.status()).WithDetail(nullptr);
  return reader;
}

}  // namespace calve

extern "C" void calve_read_flight(const std::string* uri, const calve::FlightReadOptions* options,
                                  arrow::Result<std::shared_ptr<calve::Reader>>* reader) {
  *reader = calve::ReadFlight(*uri, *options);
}

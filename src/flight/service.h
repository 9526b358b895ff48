#pragma once

#include <arrow/flight/server.h>

#include <atomic>
#include <memory>
#include <vector>

#include "calve/flight.h"
#include "flight/admission.h"
#include "flight/coordinator.h"
#include "flight/tables.h"
#include "flight/ticket.h"

namespace calve::flight {

/// Flight's calls, each on a thread of gRPC's. Shut it down before destroying it.
class Service final : public rpc::FlightServerBase {
 public:
  Service(const Runtime& runtime, FlightServerOptions options, std::vector<rpc::Location> workers,
          TicketOffice office);

  Status CheckTables() { return tables_.CheckAll(); }
  Metrics metrics() const { return admission_.metrics(); }

  Status ListFlights(const rpc::ServerCallContext& call, const rpc::Criteria* criteria,
                     std::unique_ptr<rpc::FlightListing>* listing) override;
  Status GetFlightInfo(const rpc::ServerCallContext& call, const rpc::FlightDescriptor& descriptor,
                       std::unique_ptr<rpc::FlightInfo>* info) override;
  Status GetSchema(const rpc::ServerCallContext& call, const rpc::FlightDescriptor& descriptor,
                   std::unique_ptr<rpc::SchemaResult>* schema) override;
  Status DoGet(const rpc::ServerCallContext& call, const rpc::Ticket& ticket,
               std::unique_ptr<rpc::FlightDataStream>* stream) override;
  Status ListActions(const rpc::ServerCallContext& call,
                     std::vector<rpc::ActionType>* actions) override;
  Status DoAction(const rpc::ServerCallContext& call, const rpc::Action& action,
                  std::unique_ptr<rpc::ResultStream>* results) override;

 private:
  template <typename Work>
  Status AsPlan(const Work& work);
  Result<std::unique_ptr<rpc::FlightDataStream>> Run(const rpc::ServerCallContext& call,
                                                     const rpc::Ticket& ticket);
  Result<std::unique_ptr<rpc::ResultStream>> Act(const rpc::Action& action) const;

  const Runtime runtime_;
  const FlightServerOptions options_;
  const TicketOffice office_;
  ServedTables tables_;
  Coordinator coordinator_;
  Admission admission_;
  std::atomic<int> plans_ = 0;
};

}  // namespace calve::flight

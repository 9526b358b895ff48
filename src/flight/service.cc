#include "flight/service.h"

#include <fmt/format.h>

#include <algorithm>

#include "flight/shard_stream.h"

namespace calve::flight {

Service::Service(const Runtime& runtime, FlightServerOptions options,
                 std::vector<rpc::Location> workers, TicketOffice office)
    : runtime_(runtime),
      options_(std::move(options)),
      office_(std::move(office)),
      tables_(runtime, options_),
      coordinator_(options_, runtime.threads(), std::move(workers), tables_, office_),
      admission_(runtime, options_.max_streams) {}

// Counted apart from streams, so that a full coordinator still hands work to its workers.
template <typename Work>
Status Service::AsPlan(const Work& work) {
  const auto leave = [](std::atomic<int>* plans) { --*plans; };
  const int others = plans_++;
  const std::unique_ptr<std::atomic<int>, decltype(leave)> counted(&plans_, leave);
  if (others < options_.max_streams) return ForClient(work());
  return Busy(fmt::format("this server is at its limit of {} plans at once: try again later",
                          options_.max_streams));
}

Status Service::ListFlights(const rpc::ServerCallContext& /*call*/,
                            const rpc::Criteria* /*criteria*/,
                            std::unique_ptr<rpc::FlightListing>* listing) {
  return AsPlan([&] {
    ARROW_ASSIGN_OR_RAISE(std::vector<rpc::FlightInfo> flights, coordinator_.List());
    *listing = std::make_unique<rpc::SimpleFlightListing>(std::move(flights));
    return Status::OK();
  });
}

Status Service::GetFlightInfo(const rpc::ServerCallContext& /*call*/,
                              const rpc::FlightDescriptor& descriptor,
                              std::unique_ptr<rpc::FlightInfo>* info) {
  return AsPlan([&] {
    ARROW_ASSIGN_OR_RAISE(rpc::FlightInfo planned, coordinator_.Plan(descriptor));
    *info = std::make_unique<rpc::FlightInfo>(std::move(planned));
    return Status::OK();
  });
}

Status Service::GetSchema(const rpc::ServerCallContext& /*call*/,
                          const rpc::FlightDescriptor& descriptor,
                          std::unique_ptr<rpc::SchemaResult>* schema) {
  return AsPlan([&] {
    ARROW_ASSIGN_OR_RAISE(const auto columns, coordinator_.SchemaOf(descriptor));
    return rpc::SchemaResult::Make(*columns).Value(schema);
  });
}

Status Service::DoGet(const rpc::ServerCallContext& call, const rpc::Ticket& ticket,
                      std::unique_ptr<rpc::FlightDataStream>* stream) {
  return ForClient(Run(call, ticket).Value(stream));
}

Status Service::ListActions(const rpc::ServerCallContext& /*call*/,
                            std::vector<rpc::ActionType>* actions) {
  *actions = {rpc::ActionType::kRenewFlightEndpoint};
  return Status::OK();
}

Status Service::DoAction(const rpc::ServerCallContext& /*call*/, const rpc::Action& action,
                         std::unique_ptr<rpc::ResultStream>* results) {
  return ForClient(Act(action).Value(results));
}

Result<std::unique_ptr<rpc::FlightDataStream>> Service::Run(const rpc::ServerCallContext& call,
                                                            const rpc::Ticket& ticket) {
  ARROW_RETURN_NOT_OK(RefuseFlightSql(ticket.ticket));
  ARROW_ASSIGN_OR_RAISE(auto seat, admission_.Enter(call));
  ARROW_ASSIGN_OR_RAISE(const Order order, office_.Redeem(ticket.ticket));
  ARROW_RETURN_NOT_OK(tables_.CheckServes(order.table, order.table_uuid));
  RunOptions run{options_.storage, options_.read};
  const int threads = run.read.threads > 0 ? run.read.threads : runtime_.threads();
  // Where streams keep every core busy, more threads for each would only take memory.
  const int64_t sharers = std::max(order.sharers, admission_.busy_streams());
  run.read.threads = static_cast<int>((threads - 1) / sharers + 1);
  run.read.planning = Planning::kLazy;
  // Every run of a shard must give the same rows in the same order, or none could be resumed.
  run.read.ordered = true;
  run.read.callers_decode = false;
  run.read.compact_arrays = false;
  ARROW_ASSIGN_OR_RAISE(auto reader, order.shard.Run(runtime_, run));
  return StreamRows(std::move(reader), order.rows_to_skip, std::move(seat));
}

Result<std::unique_ptr<rpc::ResultStream>> Service::Act(const rpc::Action& action) const {
  if (action.type != rpc::ActionType::kRenewFlightEndpoint.type) {
    return NotServed("action '" + action.type + "'");
  }
  const std::string_view body = action.body ? std::string_view(*action.body) : "";
  ARROW_ASSIGN_OR_RAISE(auto request, rpc::RenewFlightEndpointRequest::Deserialize(body));
  ARROW_ASSIGN_OR_RAISE(const auto renewed, office_.Renew(std::move(request.endpoint)));
  ARROW_ASSIGN_OR_RAISE(auto reply, renewed.SerializeToBuffer());
  return std::make_unique<rpc::SimpleResultStream>(std::vector<rpc::Result>{std::move(reply)});
}

}  // namespace calve::flight

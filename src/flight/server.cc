#include <arrow/flight/server.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "calve/flight.h"
#include "flight/address.h"
#include "flight/admission.h"
#include "flight/coordinator.h"
#include "flight/secrets.h"
#include "flight/shard_stream.h"

namespace calve {
namespace flight {
namespace {

// Arrow's own answer to these calls gives no reason.
class UnservedCalls final : public rpc::ServerMiddlewareFactory {
 public:
  Status StartCall(const rpc::CallInfo& info, const rpc::ServerCallContext& /*call*/,
                   std::shared_ptr<rpc::ServerMiddleware>* /*middleware*/) override {
    using enum rpc::FlightMethod;
    if (info.method == Handshake) return NotServed("login by Handshake");
    if (info.method == PollFlightInfo) return NotServed("PollFlightInfo");
    return info.method == DoPut || info.method == DoExchange ? NotServed("updates") : Status::OK();
  }
};

// Answers Flight's calls, each on a thread of gRPC's.
class Server final : public FlightServer, private rpc::FlightServerBase {
 public:
  Server(const Runtime& runtime, FlightServerOptions options, std::vector<rpc::Location> workers,
         TicketOffice office)
      : runtime_(runtime),
        options_(std::move(options)),
        office_(std::move(office)),
        tables_(runtime, options_),
        coordinator_(options_, runtime.threads(), std::move(workers), tables_, office_),
        admission_(runtime, options_.max_streams) {}
  ~Server() override {
    if (!uri_.empty()) Drain({});
  }

  Status Listen(Address address, const rpc::FlightServerOptions& transport) {
    ARROW_RETURN_NOT_OK(tables_.Start());
    ARROW_RETURN_NOT_OK(CheckCanListen(address));
    if (const Status status = Init(transport); !status.ok()) {
      return Status::IOError(
          "cannot listen on ", address.ToUri(), ": ",
          address.tls ? "the certificate and its key must be a pair, in PEM, with no passphrase"
                      : "another program may just have taken the port");
    }
    address.port = port();
    uri_ = address.ToUri();
    return Status::OK();
  }

  const std::string& uri() const override { return uri_; }
  Metrics metrics() const override { return admission_.metrics(); }

  void Drain(std::chrono::milliseconds patience) override {
    constexpr std::chrono::milliseconds kForEver = std::chrono::years(100);
    std::call_once(drained_, [&] {
      const std::chrono::system_clock::time_point deadline =
          std::chrono::system_clock::now() + std::min(patience, kForEver);
      // It fails only where the server never started.
      static_cast<void>(Shutdown(&deadline));
    });
  }

 private:
  Status ListFlights(const rpc::ServerCallContext& call, const rpc::Criteria* /*criteria*/,
                     std::unique_ptr<rpc::FlightListing>* listing) override {
    return AsPlan([&] {
      ARROW_ASSIGN_OR_RAISE(std::vector<rpc::FlightInfo> flights, coordinator_.List(call));
      *listing = std::make_unique<rpc::SimpleFlightListing>(std::move(flights));
      return Status::OK();
    });
  }

  Status GetFlightInfo(const rpc::ServerCallContext& call, const rpc::FlightDescriptor& descriptor,
                       std::unique_ptr<rpc::FlightInfo>* info) override {
    return AsPlan([&] {
      ARROW_ASSIGN_OR_RAISE(rpc::FlightInfo planned, coordinator_.Plan(call, descriptor));
      *info = std::make_unique<rpc::FlightInfo>(std::move(planned));
      return Status::OK();
    });
  }

  Status GetSchema(const rpc::ServerCallContext& call, const rpc::FlightDescriptor& descriptor,
                   std::unique_ptr<rpc::SchemaResult>* schema) override {
    return AsPlan([&] {
      ARROW_ASSIGN_OR_RAISE(const auto columns, coordinator_.SchemaOf(call, descriptor));
      return rpc::SchemaResult::Make(*columns).Value(schema);
    });
  }

  Status DoGet(const rpc::ServerCallContext& call, const rpc::Ticket& ticket,
               std::unique_ptr<rpc::FlightDataStream>* stream) override {
    return ForClient(Run(call, ticket).Value(stream));
  }

  Status ListActions(const rpc::ServerCallContext& /*call*/,
                     std::vector<rpc::ActionType>* actions) override {
    *actions = {rpc::ActionType::kRenewFlightEndpoint};
    return Status::OK();
  }

  Status DoAction(const rpc::ServerCallContext& call, const rpc::Action& action,
                  std::unique_ptr<rpc::ResultStream>* results) override {
    return ForClient(Act(call, action).Value(results));
  }

  // Counted apart from streams, so that a full coordinator still hands work to its workers.
  template <typename Work>
  Status AsPlan(const Work& work) {
    const auto leave = [](std::atomic<int>* plans) { --*plans; };
    const int others = plans_++;
    const std::unique_ptr<std::atomic<int>, decltype(leave)> counted(&plans_, leave);
    if (others < options_.max_streams) return ForClient(work());
    return Busy(fmt::format("this server is at its limit of {} plans at once: try again later",
                            options_.max_streams));
  }

  Result<std::unique_ptr<rpc::FlightDataStream>> Run(const rpc::ServerCallContext& call,
                                                     const rpc::Ticket& ticket) {
    ARROW_RETURN_NOT_OK(RefuseFlightSql(ticket.ticket));
    ARROW_ASSIGN_OR_RAISE(auto seat, admission_.Enter(call));
    ARROW_ASSIGN_OR_RAISE(const Order order, office_.Redeem(ticket.ticket));
    ARROW_RETURN_NOT_OK(tables_.CheckServes(call, order.table, order.table_uuid));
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
    // A client should have each file's rows while the next is still awaited.
    run.read.full_batches = false;
    ARROW_ASSIGN_OR_RAISE(auto reader, tables_.Run(call, order.table, order.shard, run));
    return StreamRows(std::move(reader), order.rows_to_skip, std::move(seat));
  }

  Result<std::unique_ptr<rpc::ResultStream>> Act(const rpc::ServerCallContext& call,
                                                 const rpc::Action& action) {
    if (action.type != rpc::ActionType::kRenewFlightEndpoint.type) {
      return NotServed("action '" + action.type + "'");
    }
    const std::string_view body = action.body ? std::string_view(*action.body) : "";
    auto request = rpc::RenewFlightEndpointRequest::Deserialize(body);
    if (!request.ok()) return Status::Invalid("the action's body is no RenewFlightEndpointRequest");
    ARROW_ASSIGN_OR_RAISE(const Order order, office_.Redeem(request->endpoint.ticket.ticket));
    ARROW_RETURN_NOT_OK(tables_.CheckServes(call, order.table, order.table_uuid));
    ARROW_ASSIGN_OR_RAISE(const auto renewed, office_.Renew(std::move(request->endpoint)));
    ARROW_ASSIGN_OR_RAISE(auto reply, renewed.SerializeToBuffer());
    return std::make_unique<rpc::SimpleResultStream>(std::vector<rpc::Result>{std::move(reply)});
  }

  const Runtime runtime_;
  const FlightServerOptions options_;
  const TicketOffice office_;
  ServedTables tables_;
  Coordinator coordinator_;
  Admission admission_;
  std::atomic<int> plans_ = 0;
  // Empty until it listens.
  std::string uri_;
  std::once_flag drained_;
};

Result<Address> ListeningAddress(const FlightServerOptions& options) {
  Result<Address> address = Address::FromUri("grpc://" + options.listen);
  if (!address.ok()) {
    return Status::Invalid("cannot listen on '", options.listen, "': it is not HOST:PORT");
  }
  if (!address->is_loopback() && options.token.empty()) {
    return Status::Invalid("a server on ", options.listen,
                           " can be reached from other machines, so it requires a token");
  }
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    return Status::Invalid("TLS takes both a certificate and its key");
  }
  address->tls = !options.tls_key.empty();
  return address;
}

Result<std::unique_ptr<Server>> MakeServer(const Runtime& runtime,
                                           const FlightServerOptions& options) {
  if (options.max_streams < 1) return Status::Invalid("a server must allow at least one stream");
  std::vector<rpc::Location> workers;
  bool all_are_local = true;
  for (const std::string& uri : options.workers) {
    ARROW_ASSIGN_OR_RAISE(const Address worker, Address::FromUri(uri));
    if (worker.port == 0) return Status::Invalid("the worker ", uri, " cannot be on port 0");
    all_are_local = all_are_local && worker.is_loopback();
    ARROW_ASSIGN_OR_RAISE(workers.emplace_back(),
                          rpc::Location::Parse(uri.substr(0, uri.find_last_not_of('/') + 1)));
  }
  ARROW_ASSIGN_OR_RAISE(TicketOffice office, TicketOffice::Make(options, all_are_local));
  return std::make_unique<Server>(runtime, options, std::move(workers), std::move(office));
}

Result<std::unique_ptr<FlightServer>> StartServer(const Runtime& runtime,
                                                  const FlightServerOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Address address, ListeningAddress(options));
  ARROW_ASSIGN_OR_RAISE(const auto location, rpc::Location::Parse(address.ToUri()));
  rpc::FlightServerOptions transport(location);
  if (address.tls) transport.tls_certificates = {{options.tls_certificate, options.tls_key}};
  if (!options.token.empty()) {
    ARROW_ASSIGN_OR_RAISE(auto check, RequireToken(options.token));
    transport.middleware.emplace_back("token", std::move(check));
  }
  transport.middleware.emplace_back("unserved", std::make_shared<UnservedCalls>());
  ARROW_ASSIGN_OR_RAISE(auto server, MakeServer(runtime, options));
  ARROW_RETURN_NOT_OK(server->Listen(address, transport));
  return server;
}

}  // namespace
}  // namespace flight

arrow::Result<std::unique_ptr<FlightServer>> FlightServer::Start(
    const Runtime& runtime, const FlightServerOptions& options) {
  return flight::StartServer(runtime, options);
}

}  // namespace calve

extern "C" void calve_start_flight_server(
    const calve::Runtime* runtime, const calve::FlightServerOptions* options,
    arrow::Result<std::unique_ptr<calve::FlightServer>>* server) {
  *server = calve::FlightServer::Start(*runtime, *options);
}

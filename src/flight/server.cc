#include <algorithm>
#include <mutex>

#include "calve/flight.h"
#include "flight/address.h"
#include "flight/service.h"
#include "flight/token_check.h"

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

class RunningServer final : public FlightServer {
 public:
  RunningServer(std::unique_ptr<Service> service, std::string uri)
      : service_(std::move(service)), uri_(std::move(uri)) {}
  ~RunningServer() override { Drain({}); }

  const std::string& uri() const override { return uri_; }
  Metrics metrics() const override { return service_->metrics(); }

  void Drain(std::chrono::milliseconds patience) override {
    constexpr std::chrono::milliseconds kForEver = std::chrono::years(100);
    std::call_once(drained_, [&] {
      const std::chrono::system_clock::time_point deadline =
          std::chrono::system_clock::now() + std::min(patience, kForEver);
      // It fails only where the server never started.
      static_cast<void>(service_->Shutdown(&deadline));
    });
  }

 private:
  const std::unique_ptr<Service> service_;
  const std::string uri_;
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

Result<std::unique_ptr<Service>> MakeService(const Runtime& runtime,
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
  return std::make_unique<Service>(runtime, options, std::move(workers), std::move(office));
}

Result<std::unique_ptr<FlightServer>> StartServer(const Runtime& runtime,
                                                  const FlightServerOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Address address, ListeningAddress(options));
  ARROW_ASSIGN_OR_RAISE(const auto location, rpc::Location::Parse(address.ToUri()));
  rpc::FlightServerOptions transport(location);
  if (address.tls) transport.tls_certificates = {{options.tls_certificate, options.tls_key}};
  if (!options.token.empty()) {
    ARROW_ASSIGN_OR_RAISE(auto check, RequireToken(options.token));
    transport.middleware.emplace_back("token", std::move(check));
  }
  transport.middleware.emplace_back("unserved", std::make_shared<UnservedCalls>());
  ARROW_ASSIGN_OR_RAISE(auto service, MakeService(runtime, options));
  ARROW_RETURN_NOT_OK(service->CheckTables());
  ARROW_RETURN_NOT_OK(CheckCanListen(address));
  if (const Status status = service->Init(transport); !status.ok()) {
    return Status::IOError(
        "cannot listen on ", address.ToUri(), ": ",
        address.tls ? "the certificate and its key must be a pair, in PEM, with no passphrase"
                    : status.message());
  }
  address.port = service->port();
  return std::make_unique<RunningServer>(std::move(service), address.ToUri());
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

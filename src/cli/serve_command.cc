#include <malloc.h>
#include <sys/prctl.h>

#include <future>
#include <thread>

#include "calve/flight.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/supervisor.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

// Each stream has a thread, and allocators keep memory for each thread: an arena, and huge pages
// that are mostly empty. Under a small limit that is as much again as the limit.
void ShareHeapsAmongThreads(const RuntimeOptions& runtime) {
  constexpr int64_t kSmallLimit = int64_t{1} << 30;
  if (runtime.memory_limit == 0 || runtime.memory_limit >= kSmallLimit) return;
  mallopt(M_ARENA_MAX, 2);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

// For streams that were cut off to wind up. A plan that waits on its store is not waited for.
constexpr std::chrono::seconds kWindUpTime{2};

class ServeCommand final : public Command {
 public:
  Description Describe() override {
    OptionGroup execution = execution_.Options(options_.prune);
    for (Option& option : execution.options) {
      if (option.name == "--planning") {
        option.help = "For requests that do not say (default: eager, unless the plan is large)";
      } else if (option.name == "--metrics") {
        option.help = "On exit, write the sums over all streams to FILE, as JSON";
      }
    }
    return {"serve",
            "Serve tables over Arrow Flight",
            {ServerOptions(), SecurityOptions(), execution, common_.Options()},
            {"calve serve --table trips=warehouse/db/trips", "calve serve --catalog prod",
             "calve serve --table t=db.trips --listen 0.0.0.0:8815 --token-file token",
             "calve serve --table t=db.trips --worker grpc://127.0.0.1:8816"}};
  }

  Status Check() const override {
    if (certificate_path_.has_value() != key_path_.has_value()) {
      return Status::Invalid("give both --tls-cert and --tls-key, or neither");
    }
    return token_.Check() & secret_.Check();
  }

  Status Run(Supervisor& supervisor) override {
    ShareHeapsAmongThreads(execution_.runtime);
    OutputFile* metrics_file = nullptr;
    if (execution_.metrics_path) {
      ARROW_ASSIGN_OR_RAISE(metrics_file, supervisor.Open(*execution_.metrics_path));
    }
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<FlightServer> server, Start(supervisor));
    supervisor.Keep(server);
    if (options_.tables.empty() && !options_.serve_catalog) {
      supervisor.Notice("with neither --table nor --catalog, there is nothing to serve");
    }
    const std::future<void> stop_request = supervisor.CatchStopRequest();
    ARROW_RETURN_NOT_OK(supervisor.Print(server->uri() + '\n'));

    stop_request.wait();
    const std::chrono::seconds patience(drain_seconds_);
    std::packaged_task<void()> drain([server, patience] { server->Drain(patience); });
    const std::future<void> drained = drain.get_future();
    std::thread(std::move(drain)).detach();
    drained.wait_for(patience + kWindUpTime);
    if (metrics_file == nullptr) return Status::OK();
    return supervisor.Complete(*metrics_file, server->metrics().ToJson() + '\n');
  }

 private:
  arrow::Result<std::unique_ptr<FlightServer>> Start(Supervisor& supervisor) {
    options_.storage = common_.Storage(supervisor);
    // Beside --table it only says where those tables are, and must not give away the others.
    options_.serve_catalog = options_.tables.empty() && !options_.storage.catalog.empty();
    options_.read = execution_.read;
    options_.planning = execution_.planning;
    options_.timezone = common_.timezone;
    if (lifetime_seconds_) options_.ticket_lifetime = std::chrono::seconds(*lifetime_seconds_);
    ARROW_ASSIGN_OR_RAISE(options_.token, token_.Read());
    ARROW_ASSIGN_OR_RAISE(options_.secret, secret_.Read());
    ARROW_ASSIGN_OR_RAISE(options_.tls_certificate, ReadGivenFile(certificate_path_));
    ARROW_ASSIGN_OR_RAISE(options_.tls_key, ReadGivenFile(key_path_));
    ARROW_ASSIGN_OR_RAISE(void* const entry, LoadFlight("calve_start_flight_server"));
    execution_.runtime.cache = true;
    const Runtime& runtime = supervisor.StartRuntime(execution_.runtime);
    arrow::Result<std::unique_ptr<FlightServer>> server;
    reinterpret_cast<decltype(&calve_start_flight_server)>(entry)(&runtime, &options_, &server);
    return server;
  }

  OptionGroup ServerOptions() {
    const auto add_worker = [this](const std::string& uri) {
      options_.workers.push_back(uri);
      if (IsRemote(uri)) return Status::OK();
      return Status::Invalid("'", uri, "' is neither grpc://HOST:PORT nor grpc+tls://HOST:PORT");
    };
    return {
        "Server",
        {{"--listen", "HOST:PORT",
          "Port 0 picks a free one; the address is printed (default: 127.0.0.1:8815)",
          StoreText(options_.listen)},
         {"--table", "NAME=TABLE",
          "Serve a table under this name; its workers need it too (default: every table of "
          "--catalog)",
          StoreTable(options_.tables, /*ignore_case=*/false), /*repeatable=*/true},
         {"--worker", "URI", "A server that runs this one's shards (default: this one)", add_worker,
          /*repeatable=*/true},
         {"--route", "POLICY",
          "in-turn (the default) gives the workers equal shares; rendezvous keeps each file "
          "on one worker, whose cache then has its footer and deletes",
          StoreChoice<Assignment>(options_.assignment, {{"in-turn", Assignment::kGreedy},
                                                        {"rendezvous", Assignment::kRendezvous}})},
         {"--max-streams", "N", "Refuse more streams than this at once (default: 64)",
          StoreInteger<int>(options_.max_streams, 1)},
         {"--drain-timeout", "SECONDS",
          "How long streams may go on after SIGTERM or SIGINT (default: 25)",
          StoreInteger<int>(drain_seconds_, 0)}}};
  }

  OptionGroup SecurityOptions() {
    return OptionGroup{"Security",
                       token_.Options("What clients must present; required off loopback")}
        .With(secret_.Options("Signs tickets; the same on every worker"))
        .With({{"--ticket-lifetime", "SECONDS", "How long a ticket is good for (default: 3600)",
                StoreInteger<int>(lifetime_seconds_, 1)},
               {"--tls-cert", "FILE", "Serve grpc+tls:// with this PEM certificate chain",
                StoreText(certificate_path_)},
               {"--tls-key", "FILE", "The certificate's PEM key", StoreText(key_path_)}});
  }

  FlightServerOptions options_;
  CredentialArgument token_{"token"};
  CredentialArgument secret_{"secret"};
  std::optional<std::string> certificate_path_;
  std::optional<std::string> key_path_;
  std::optional<int> lifetime_seconds_;
  // Within the 30 that Kubernetes and others allow before they kill.
  int drain_seconds_ = 25;
};

}  // namespace

std::unique_ptr<Command> MakeServeCommand() { return std::make_unique<ServeCommand>(); }

}  // namespace calve::cli

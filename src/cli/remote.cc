#include "cli/remote.h"

#include <malloc.h>

#include <cstdlib>

#include "calve/flight.h"
#include "cli/front_end.h"
#include "cli/values.h"

namespace calve::cli {
namespace {

// gRPC takes a megabyte or so from malloc for each message. Giving those back to the kernel each
// time, only to fault them in again, would cost more than receiving them does.
void KeepFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
#endif
}

}  // namespace

bool IsRemote(std::string_view table) {
  return table.starts_with("grpc://") || table.starts_with("grpc+tcp://") ||
         table.starts_with("grpc+tls://");
}

OptionGroup OrRemote(OptionGroup table) {
  table.options.front().help += "; or grpc://HOST:PORT/NAME, from 'calve serve'";
  return table;
}

arrow::Result<void*> LoadFlight(const char* symbol) {
  // gRPC would write its own account of each failure to stderr, around ours.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  // An Arrow may export the OpenSSL and simdjson that it was built with, which must not be found
  // first.
  return LoadFrontEnd("flight", symbol, Lookup::kProgramFirst);
}

OptionGroup RemoteArguments::Options() {
  constexpr int kDay = 86400;
  OptionGroup group{"For a grpc:// table", token_.Options("The server's token")};
  group.options.push_back({"--tls-ca", "FILE",
                           "For grpc+tls://, trust these PEM certificates (default: the system's)",
                           StoreText(roots_path_)});
  group.options.push_back({"--server-timeout", "SECONDS",
                           "Take a server for lost after this long a silence (default: 20)",
                           StoreInteger<int>(timeout_seconds_, 1, kDay)});
  return group;
}

Status RemoteArguments::Check(const std::string& table) const {
  if (!IsRemote(table) && (token_.is_given() || timeout_seconds_)) {
    return Status::Invalid(
        "--token, --token-file and --server-timeout are for a grpc:// table; a catalog's token is "
        "--set token=...");
  }
  // Whoever gives this expects the token to be encrypted.
  if (roots_path_ && !table.starts_with("grpc+tls://")) {
    return Status::Invalid("--tls-ca is for a grpc+tls:// table");
  }
  return token_.Check();
}

arrow::Result<std::shared_ptr<Reader>> RemoteArguments::Read(
    const std::string& table, const ScanOptions& scan, const ExecutionArguments& execution) const {
  FlightReadOptions options{.scan = scan,
                            .planning = execution.planning,
                            .ordered = execution.read.ordered,
                            .batch_size = execution.read.batch_size};
  if (execution.runtime.threads > 0) options.streams = execution.runtime.threads;
  if (timeout_seconds_) options.timeout = std::chrono::seconds(*timeout_seconds_);
  ARROW_ASSIGN_OR_RAISE(options.token, token_.Read());
  ARROW_ASSIGN_OR_RAISE(options.tls_roots, ReadGivenFile(roots_path_));
  ARROW_ASSIGN_OR_RAISE(void* const entry, LoadFlight("calve_read_flight"));
  KeepFreedMemory();
  arrow::Result<std::shared_ptr<Reader>> reader;
  reinterpret_cast<decltype(&calve_read_flight)>(entry)(&table, &options, &reader);
  return reader;
}

}  // namespace calve::cli

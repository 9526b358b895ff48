#include <dlfcn.h>

#include "calve/flight.h"
#include "python/bindings.h"

namespace calve::python {
namespace {

arrow::Result<std::shared_ptr<Reader>> ReadFromServer(const std::string& uri,
                                                      const FlightReadOptions& options) {
  static const int kLoadedIn = ForkCount();
  if (kLoadedIn != ForkCount()) {
    return arrow::Status::NotImplemented(
        "gRPC does not work in a child that was forked after its parent had read a grpc:// table; "
        "start the process with multiprocessing's \"spawn\" or \"forkserver\"");
  }
  // This module's run path leads to it, as it does to libcalve.
  void* const library = dlopen("libcalve_flight.so", RTLD_LAZY | RTLD_LOCAL);
  void* const entry = library == nullptr ? nullptr : dlsym(library, "calve_read_flight");
  if (entry == nullptr) {
    return arrow::Status::NotImplemented("calve's Flight library cannot be loaded: ", dlerror());
  }
  arrow::Result<std::shared_ptr<Reader>> reader;
  reinterpret_cast<decltype(&calve_read_flight)>(entry)(&uri, &options, &reader);
  return reader;
}

}  // namespace

void BindFlight(nb::module_& module) {
  module.def("read_flight",
             [](const std::string& uri, const std::string& token, const std::string& tls_roots,
                int timeout_seconds, const ScanOptions& scan, const ReadOptions& read) {
               FlightReadOptions options{.scan = scan,
                                         .ordered = read.ordered,
                                         .batch_size = read.batch_size,
                                         .token = token,
                                         .tls_roots = tls_roots,
                                         .timeout = std::chrono::seconds(timeout_seconds)};
               // Lazy is only the default of a local read, and the server knows better.
               if (read.planning == Planning::kEager) options.planning = read.planning;
               if (read.threads != 0) options.streams = read.threads;
               return StartExecution([=] { return ReadFromServer(uri, options); });
             });
}

}  // namespace calve::python

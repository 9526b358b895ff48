#pragma once

#include <arrow/result.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/metrics.h"
#include "calve/options.h"
#include "calve/plan.h"
#include "calve/reader.h"
#include "calve/runtime.h"

// Scans over Arrow Flight, as docs/flight.md describes them. This is a library of its own: link
// `calve::flight`. The options are plain values; later releases may add members, so set them by
// name.
namespace calve {

struct FlightServerOptions {
  /// HOST:PORT, where port 0 picks a free one. Any host but loopback requires a `token`.
  std::string listen = "127.0.0.1:8815";
  /// From the name that clients use to what `Table::Open` takes.
  std::map<std::string, std::string> tables;
  /// Also serve each table of the catalog that `storage` names, under its full name. The server
  /// reads no table but these and `tables`.
  bool serve_catalog = false;
  /// Its `on_notice` also hears, on any thread, why the catalog refused what a client asked for.
  StorageOptions storage;
  /// For each stream. `planning` is not used, and `ordered` is for requests that do not say.
  ReadOptions read;

  /// For requests that do not say. With no `planning`, a plan is eager unless it is too large.
  std::optional<Planning> planning;
  Assignment assignment = Assignment::kGreedy;
  std::string timezone = "UTC";
  bool prune = true;

  /// The grpc:// or grpc+tls:// URIs of the servers that run shards. With none, this one does.
  std::vector<std::string> workers;
  /// Picks each shard's first location; the workers after it are its fall-backs. Called from
  /// several threads at once. Unset, shards go to the workers in turn.
  Router router;

  /// What every call must present as `authorization: Bearer TOKEN`. Empty means nothing.
  std::string token;
  /// Signs tickets: at least 16 bytes, the same on every worker. It may be empty where there are
  /// no workers, or all of them are on loopback and run by this user.
  std::string secret;
  std::chrono::seconds ticket_lifetime{3600};
  /// The text of PEM files: both for TLS, or neither.
  std::string tls_certificate;
  std::string tls_key;
  /// Past this many streams at once, or this many plans, a request is refused.
  int max_streams = 64;
};

/// Plans scans and runs shards, on threads of its own, until it is drained. Thread-safe.
class FlightServer {
 public:
  /// Opens each of `tables` once, and logs in, to check them. All streams share the runtime's
  /// memory limit.
  static arrow::Result<std::unique_ptr<FlightServer>> Start(const Runtime& runtime,
                                                            const FlightServerOptions& options);

  /// Drains with no patience.
  virtual ~FlightServer() = default;

  /// Such as `grpc://127.0.0.1:8815`.
  virtual const std::string& uri() const = 0;
  /// Takes no more calls, and waits for those under way. After `patience` it cuts them off, and
  /// then waits only for plans that are still reading manifests.
  virtual void Drain(std::chrono::milliseconds patience) = 0;
  /// Sums over the streams that have ended.
  virtual Metrics metrics() const = 0;
};

struct FlightReadOptions {
  ScanOptions scan;
  /// Unset leaves it to the server.
  std::optional<Planning> planning;
  /// Keep the order of manifest, entry and row.
  bool ordered = false;
  /// The most endpoints that are read at once.
  int streams = 64;
  /// The most rows in a batch.
  int64_t batch_size = 32768;

  std::string token;
  /// The text of a PEM file with the certificates to trust. Empty means the system's.
  std::string tls_roots;
  /// A server that gives no sign of life for this long is taken for lost.
  std::chrono::seconds timeout{20};
};

/// Has the server at `grpc://HOST:PORT/NAME`, or `grpc+tls://...`, plan a scan of its table NAME.
/// The reader takes the endpoints in parallel, and where a worker is lost it goes on at the next
/// one from the row that it had reached. Its `Narrow` does nothing.
arrow::Result<std::shared_ptr<Reader>> ReadFlight(const std::string& uri,
                                                  const FlightReadOptions& options = {});

}  // namespace calve

/// The two entry points, under names that a program can look up if it loads the library on demand.
extern "C" void calve_start_flight_server(
    const calve::Runtime* runtime, const calve::FlightServerOptions* options,
    arrow::Result<std::unique_ptr<calve::FlightServer>>* server);
extern "C" void calve_read_flight(const std::string* uri, const calve::FlightReadOptions* options,
                                  arrow::Result<std::shared_ptr<calve::Reader>>* reader);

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

// Scans over Arrow Flight, as docs/clusters.md shows them. This is a library of its own: link
// `calve::flight`. The options are plain values; later releases may add members, so set them by
// name.
//
// The protocol, for a client in any language:
//
//   GetFlightInfo  A plan of one snapshot, with an endpoint for each shard.
//   DoGet          A shard's rows, in the same order each time and on any worker. A message has at
//                  most 3 MiB, unless one row is larger. A stream that ends with OK is whole.
//   GetSchema      The columns that a descriptor selects.
//   ListFlights    Each table's path and schema. There is no schema for a catalog's tables, or for
//                  one that cannot be opened.
//   DoAction       RenewFlightEndpoint gives a ticket that has not expired its lifetime again.
//
// A path descriptor is a table's name, or the parts of a catalog's, and asks for all of it. A
// command is a JSON object. An unknown or repeated key is refused, a null is as good as absent, and
// an integer may be written as a string.
//
//   table            Required: a name in `tables`, or in the catalog.
//   columns          An array of names. With [], batches have rows but no columns.
//   filter, limit    A SQL predicate; the most rows in all.
//   snapshot, ref, as_of, since_snapshot, skip_overwrites, timezone, prune
//                    As in `ScanOptions`. `since_snapshot` is an id, a branch or a tag.
//   ordered          Keep the order of manifest, entry and row.
//   planning         `eager` or `lazy`. By default eager, unless the scan has a limit, has over
//                    100,000 files and no filter, or would make a FlightInfo of over 4 MiB.
//   shards           1 to 1024, of which some may be empty. By default one for each worker. A scan
//                    that has a limit or is ordered is always one.
//   streams          How many endpoints the client reads at once. With no `shards`, an eager plan
//                    then has several for each worker, which is faster: up to the planning
//                    server's threads, and a 32nd of its `max_streams`.
//   assign           `greedy`, `round-robin` or `rendezvous`.
//
// A FlightInfo can pass gRPC's usual 4 MiB where `eager` is asked for, or with very many shards or
// manifests, so a client other than pyarrow may need its limit raised. It has:
//
//   endpoint.location         The routed worker, then up to 7 fall-backs. None means this server.
//   endpoint.expiration_time  When the ticket stops being accepted. A stream may outlast it.
//   total_records             Exact, or -1 where a delete, a filter or the limit may remove rows.
//   total_bytes               Always -1.
//   ordered                   As the request asked.
//   app_metadata              JSON: `snapshot` (absent for a table never written to), `planning`,
//                             and `ticket_lifetime` in seconds.
//
// A ticket can be used any number of times. To resume a stream, put `skip N` and a line feed before
// it, and the worker leaves out the first N rows. A ticket is these parts, joined:
//
//   1. 64 lower-case hex digits: the HMAC-SHA256 of the rest, keyed by the secret.
//   2. A line of JSON: `version` (1), the `table`'s name and its `uuid`, `expires` in seconds since
//      1970, `lifetime`, the shard's `size` in bytes, and `sharers`: how many shards share a
//      worker's threads.
//   3. The shard of docs/tasks.md, as a Zstandard frame.
//
// A file that cannot be read ends the stream with a message that names it. Other errors are:
//
//   INVALID_ARGUMENT   A bad descriptor, column, filter or snapshot.
//   NOT_FOUND          No table has that name, or the catalog refuses it.
//   UNAUTHENTICATED    The token is missing or wrong.
//   PERMISSION_DENIED  The ticket was altered, has expired, has another secret's signature, or is
//                      for a name or a uuid that this server does not have.
//   UNIMPLEMENTED      A shard newer than the worker, a table that calve refuses, or Flight SQL.
//   UNAVAILABLE        The server is full, and the status details are `busy`; or it is stopping.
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
///
/// It fails after three rounds of all locations with no new row, or once each has answered with an
/// error. Full workers are tried for three times `timeout`. It renews tickets as needed, and after
/// TLS uses no location without it. It honours `grpc_proxy`, `https_proxy`, `http_proxy` and
/// `no_proxy`, except for loopback, where other clients may need `no_proxy`.
///
/// In its metrics, `requests` counts streams, `retries` those after an endpoint's first, and
/// `bytes` what they gave.
arrow::Result<std::shared_ptr<Reader>> ReadFlight(const std::string& uri,
                                                  const FlightReadOptions& options = {});

}  // namespace calve

/// The two entry points, under names that a program can look up if it loads the library on demand.
extern "C" void calve_start_flight_server(
    const calve::Runtime* runtime, const calve::FlightServerOptions* options,
    arrow::Result<std::unique_ptr<calve::FlightServer>>* server);
extern "C" void calve_read_flight(const std::string* uri, const calve::FlightReadOptions* options,
                                  arrow::Result<std::shared_ptr<calve::Reader>>* reader);

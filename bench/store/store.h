#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "store/connection.h"
#include "store/link.h"

namespace calve::store {

// How slow the store is. Zero turns any limit off.
struct Pace {
  std::chrono::milliseconds delay{0};
  uint64_t bytes_per_second = 0;
  // Over all the connections of a client, which is known by its access key id.
  uint64_t client_bytes_per_second = 0;
  // Any more requests are refused, with 503.
  uint64_t most_at_once = 0;
};

// A read-only S3 with path-style addresses, whose buckets are the folders in `root`. It checks no
// signature. Thread-safe.
//
// GET /_counts answers at once with the requests so far, such as {"GET data": 929}: by method, then
// `data` (a key under a data/ folder), `manifest` (other Avro), `metadata` (any other key) or
// `bucket`. DELETE /_counts gives the same and starts again from zero.
//
// GET /_trips gives, for the same requests, {"round trips": 4, "data files": 1}: the longest chain
// in which each request arrived after the answer to the one before had begun, and the distinct
// keys.
//
// GET /_traffic gives, since the start, the "bytes" of objects sent, the requests "refused", the
// "connections" that asked for anything but a report, and those "resumed" from a TLS session.
class Store {
 public:
  Store(std::string root, Pace pace, SSL_CTX* tls)
      : root_(std::move(root)), pace_(pace), tls_(tls) {}

  // Answers requests until the client leaves.
  void Serve(Descriptor socket);

 private:
  Response Answer(const Request& request);
  bool Reply(Connection& connection, const Request& request);
  Link& LinkOf(const Request& request);
  std::optional<Response> Report(const Request& request);
  Response ReportCounts(bool reset);
  Response ReportTrips();
  void WaitOutDelay();

  const std::string root_;
  const Pace pace_;
  SSL_CTX* const tls_;
  std::atomic<uint64_t> under_way_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<uint64_t> refused_ = 0;
  std::atomic<uint64_t> connections_ = 0;
  std::atomic<uint64_t> resumed_ = 0;
  std::mutex mutex_;
  std::map<std::string, Link> links_;
  std::map<std::string, uint64_t> counts_;
  std::set<std::string> data_keys_;
  uint64_t round_trips_ = 0;
  // A request that was under way at a reset belongs to no later chain.
  uint64_t resets_ = 0;
};

}  // namespace calve::store

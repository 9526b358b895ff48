#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "store/connection.h"

namespace calve::store {

// A read-only S3 with path-style addresses, whose buckets are the folders in `root`. It checks no
// signature. Thread-safe.
//
// GET /_counts answers at once with the requests so far, such as {"GET data": 929}: by method, then
// `data` (a key under a data/ folder), `manifest` (other Avro), `metadata` (any other key) or
// `bucket`. DELETE /_counts gives the same and starts again from zero.
class Store {
 public:
  Store(std::string root, Pace pace) : root_(std::move(root)), pace_(pace) {}

  // Answers requests until the client leaves.
  void Serve(Connection connection);

 private:
  Response Answer(const Request& request);
  Response ReportCounts(bool reset);

  const std::string root_;
  const Pace pace_;
  std::mutex mutex_;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace calve::store

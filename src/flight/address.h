#pragma once

#include <string>

#include "flight/errors.h"

namespace calve::flight {

/// Where a server listens.
struct Address {
  /// `grpc://HOST:PORT`, `grpc+tcp://HOST:PORT` or `grpc+tls://HOST:PORT`. With `path`, which gets
  /// it decoded and without its slash, one may follow.
  static Result<Address> FromUri(const std::string& uri, std::string* path = nullptr);

  std::string ToUri() const;
  /// Judged by the spelling alone: no name is looked up.
  bool is_loopback() const;

  std::string host;
  int port = 0;
  bool tls = false;
};

/// Fails with the system's reason where nothing could listen there. gRPC gives none.
Status CheckCanListen(const Address& address);

}  // namespace calve::flight

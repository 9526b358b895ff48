#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "io/http/message.h"

namespace calve::io {

/// A connection for a protocol other than HTTP. Calls block. Not thread-safe.
class Socket {
 public:
  virtual ~Socket() = default;

  virtual Status Write(std::string_view bytes) = 0;
  /// At least one byte, valid until the next call. The connection's end is a failure.
  virtual Result<std::string_view> ReadSome() = 0;
};

/// A plain value.
struct SocketOptions {
  /// Only the time-outs and the certificates apply.
  HttpOptions http;
  bool tls = false;
};

}  // namespace calve::io

/// An entry of the module that `io/curl` makes. `address` is HOST:PORT. Blocks.
extern "C" void calve_connect_socket(const std::string& address,
                                     const calve::io::SocketOptions& options,
                                     calve::Result<std::unique_ptr<calve::io::Socket>>& socket);

#pragma once

#include <curl/curl.h>

#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "io/descriptor.h"
#include "runtime/clock.h"

namespace calve::io {

/// The engine's times are seconds on this clock.
inline double SteadyNow() { return runtime::SteadyClock().Now(); }
constexpr double kNever = std::numeric_limits<double>::infinity();

/// libcurl's multi handle, driven by epoll so that a turn costs the same however many transfers
/// are idle. It keeps TLS sessions and the addresses of hosts. Only `Wake` is thread-safe.
class Multi {
 public:
  static Result<std::unique_ptr<Multi>> Make();
  ~Multi() { CloseConnections(); }

  /// Every transfer must have been removed. Only `Wake` may follow.
  void CloseConnections();

  bool Add(CURL* easy);
  void Remove(CURL* easy);

  /// Waits for the network, `Wake` or `deadline`, and gives the transfers that ended meanwhile.
  std::vector<std::pair<CURL*, CURLcode>> Turn(double deadline);
  void Wake();

 private:
  Multi();
  static int WatchSocket(CURL* easy, curl_socket_t socket, int what, void* self, void* unused);
  static int SetTimer(CURLM* multi, long delay, void* self);

  const Descriptor poller_;
  const Descriptor wake_;
  CURLM* multi_;
  double timer_ = kNever;
};

}  // namespace calve::io

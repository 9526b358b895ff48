#pragma once

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "io/descriptor.h"

namespace calve::io {

/// libcurl's multi handle, driven by epoll so that a turn costs the same however many transfers
/// are idle. It keeps the connections. Only `Wake` is thread-safe.
class Multi {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static Result<std::unique_ptr<Multi>> Make(int max_connections);
  ~Multi() { CloseConnections(); }

  /// Every transfer must have been removed. Only `Wake` may follow.
  void CloseConnections();

  bool Add(CURL* easy);
  void Remove(CURL* easy);

  /// Waits for the network, `Wake` or `deadline`, and gives the transfers that ended meanwhile.
  std::vector<std::pair<CURL*, CURLcode>> Turn(Time deadline);
  void Wake();

 private:
  Multi();
  static int WatchSocket(CURL* easy, curl_socket_t socket, int what, void* self, void* unused);
  static int SetTimer(CURLM* multi, long delay, void* self);

  const Descriptor poller_;
  const Descriptor wake_;
  CURLM* multi_;
  Time timer_ = Time::max();
};

}  // namespace calve::io

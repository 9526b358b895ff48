#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/status.h"
#include "io/http/message.h"

namespace calve::io {

/// What runs on an `HttpClient`'s thread. Only `Add` and `Close` are thread-safe.
class HttpLoop {
 public:
  using Callback = std::function<void(HttpResponse)>;

  virtual ~HttpLoop() = default;

  virtual void Add(HttpRequest request, Callback done) = 0;
  /// No `Add` may follow.
  virtual void Close() = 0;
  /// Returns after `Close`, once every request has ended.
  virtual void Run() = 0;
};

/// Runs HTTP requests on one thread, started at first use, over reused connections. Requests
/// beyond `max_connections` wait their turn. It follows no redirect and makes one attempt: see
/// retry.h, and hedging.h for what it does about a slow one. Thread-safe.
class HttpClient {
 public:
  using Callback = HttpLoop::Callback;

  explicit HttpClient(HttpOptions options) : options_(std::move(options)) {}
  ~HttpClient() { Close(); }

  /// Never blocks. `done` runs exactly once, perhaps before this returns, and must be quick and
  /// not throw. It may send, close or destroy the client.
  void Send(HttpRequest request, Callback done);

  /// Cancels every request, later ones too. Waits for their callbacks, unless called from one.
  void Close();

 private:
  const HttpOptions options_;
  std::mutex mutex_;
  bool closed_ = false;
  // Shared with the thread, which outlives a client that its callback destroys.
  std::shared_ptr<HttpLoop> loop_;
  std::thread thread_;
};

}  // namespace calve::io

/// The entry of the module that `io/curl` makes.
extern "C" void calve_make_http_loop(const calve::io::HttpOptions& options,
                                     calve::Result<std::shared_ptr<calve::io::HttpLoop>>& loop);

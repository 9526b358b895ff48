#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/status.h"
#include "io/http/message.h"
#include "io/http/outages.h"
#include "runtime/resources.h"

namespace calve::io {

/// Event loops, connections and TLS sessions. The runtimes of a process hold one between them, as
/// they share its descriptors and its link. A connection carries no credentials: each request
/// brings its own. Thread-safe.
class HttpEngine {
 public:
  using Callback = std::function<void(HttpResponse)>;

  /// No request may be under way.
  virtual ~HttpEngine() = default;

  /// `closing` cancels the request as its own `stop` does. `done` runs once, on an event loop.
  virtual void Send(const HttpOptions& options, HttpRequest request, std::stop_token closing,
                    Callback done) = 0;
  virtual bool IsCalledFromLoop() const = 0;
};

/// What the HTTP clients of one runtime share. Thread-safe.
class Network {
 public:
  static std::shared_ptr<Network> Of(const runtime::Resources& resources) {
    return resources.kept->Get<Network>(resources);
  }
  explicit Network(const runtime::Resources& resources);

  /// Started at first use. It lives as long as this does.
  Result<HttpEngine*> Engine();

  Outages& outages() { return outages_; }
  /// Takes a line for each request. It may be null.
  const auto& log() const { return log_; }

 private:
  const int threads_;
  const decltype(RuntimeOptions::on_request) log_;
  Outages outages_;
  std::mutex mutex_;
  std::shared_ptr<HttpEngine> engine_;
};

}  // namespace calve::io

/// The entry of the module that `io/curl` makes: the process's engine, fit for so many threads.
extern "C" void calve_share_http_engine(
    int threads, calve::Result<std::shared_ptr<calve::io::HttpEngine>>& engine);

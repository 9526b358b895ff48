#pragma once

#include <memory>
#include <stop_token>

#include "io/http/message.h"
#include "io/http/network.h"

namespace calve::io {

/// Sends HTTP requests over a network that it borrows, where they wait their turn in the endpoint's
/// window. It follows no redirect and makes one attempt: see retry.h, and hedging.h for what it
/// does about a slow one. Thread-safe.
class HttpClient {
 public:
  using Callback = HttpEngine::Callback;

  /// With no network, it makes one of its own.
  HttpClient(std::shared_ptr<Network> network, HttpOptions options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient() { Close(); }

  Network& network() const { return *network_; }

  /// Never blocks. `done` runs exactly once, perhaps before this returns, and must be quick and
  /// not throw. It may send, close or destroy the client.
  void Send(HttpRequest request, Callback done);

  /// Cancels its requests, later ones too. Waits for their callbacks, unless called from any.
  void Close();

 private:
  struct UnderWay;
  class Pending;

  const std::shared_ptr<Network> network_;
  const HttpOptions options_;
  std::stop_source closing_;
  const std::shared_ptr<UnderWay> under_way_;
};

}  // namespace calve::io

#pragma once

#include <functional>
#include <memory>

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

}  // namespace calve::io

/// The entry of the module that `io/curl` makes.
extern "C" void calve_make_http_loop(const calve::io::HttpOptions& options,
                                     calve::Result<std::shared_ptr<calve::io::HttpLoop>>& loop);

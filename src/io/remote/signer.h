#pragma once

#include <functional>
#include <string>

#include "base/status.h"
#include "io/http/message.h"

namespace calve::io {

/// What makes a request acceptable to a store. A plain value.
struct Signature {
  /// In place of the request's.
  std::string url;
  /// In place of the request's of the same names. Never `Range`.
  HttpHeaders headers;
};

/// Someone else, who holds the keys to a store. Thread-safe.
class RequestSigner {
 public:
  using Callback = std::function<void(Result<Signature>)>;

  virtual ~RequestSigner() = default;

  /// Never blocks. `done` runs exactly once, as a store's callback does. The request's `stop` and
  /// `rank` hold for the signing too. `IsAccessDenied` recognises a refusal.
  virtual void Sign(const HttpRequest& request, const std::string& region, Callback done) = 0;
};

}  // namespace calve::io

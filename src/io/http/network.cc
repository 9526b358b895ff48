#include "io/http/network.h"

#include <utility>

#include "runtime/module.h"

namespace calve::io {

Network::Network(const runtime::Resources& resources)
    : threads_(resources.threads), log_(resources.on_request), outages_(resources) {}

Result<HttpEngine*> Network::Engine() {
  const std::lock_guard lock(mutex_);
  if (engine_) return engine_.get();
  ARROW_ASSIGN_OR_RAISE(const auto share, CALVE_MODULE_FUNCTION("curl", calve_share_http_engine));
  Result<std::shared_ptr<HttpEngine>> shared;
  share(threads_, shared);
  ARROW_ASSIGN_OR_RAISE(engine_, std::move(shared));
  return engine_.get();
}

}  // namespace calve::io

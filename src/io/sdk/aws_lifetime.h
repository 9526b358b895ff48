#pragma once

#include <mutex>

namespace calve::io {

/// Held while the SDK's C libraries start or stop, and while its endpoint rules run. Unlike the
/// lock on the SDK itself it is never held across a request, so an event loop may wait for it.
inline std::mutex aws_lifetime_mutex;

}  // namespace calve::io

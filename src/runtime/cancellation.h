#pragma once

#include <stop_token>

#include "base/status.h"

namespace calve::runtime {

// Cancellation is the standard library's: a std::stop_source in whoever owns the work, its tokens
// in the work, and a std::stop_callback wherever something blocks.

/// What work reports when its token has stopped it.
inline Status CancelledStatus() { return Status::Cancelled("the scan was cancelled"); }

}  // namespace calve::runtime

#pragma once

#include <memory>

#include "io/curl/dispatcher.h"

namespace calve::io {

/// Starts a thread that runs the requests which `dispatcher` gives it, until that is closed.
Result<Dispatcher::LoopThread> StartEventLoop(std::shared_ptr<Dispatcher> dispatcher, size_t index);

bool IsOnEventLoop();

}  // namespace calve::io

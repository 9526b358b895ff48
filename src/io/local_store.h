#pragma once

#include <memory>

#include "io/store.h"
#include "runtime/executor.h"

namespace calve::io {

/// Plain paths and `file:` URIs, read on `blocking`.
std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<runtime::Executor> blocking);

}  // namespace calve::io

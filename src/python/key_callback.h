#pragma once

#include <nanobind/nanobind.h>

#include "calve/runtime.h"

namespace calve::python {

/// Calls a Python function of `(wrapped, key_id)`; empty for None. Needs the GIL, but what it gives
/// may be called and destroyed on any thread.
decltype(RuntimeOptions::unwrap_key) KeyCallback(nanobind::object function);

}  // namespace calve::python

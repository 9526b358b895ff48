#pragma once

#include <string_view>

#include "base/status.h"

// A module is a part of calve that brings many libraries with it and that many runs never use.
// It lies beside libcalve, and stays loaded once it was asked for.
//
// libcalve exports nothing private, so a module is linked with its own copy of the functions that
// it calls. These must use no process-wide state: hand a module what it is to share.
namespace calve::runtime {

/// The address of `symbol` in the module `name`. Thread-safe.
Result<void*> FindInModule(std::string_view name, const char* symbol);

}  // namespace calve::runtime

/// The C function `function` of the module `name`, as a Result of its own type.
#define CALVE_MODULE_FUNCTION(name, function)                             \
  ::calve::runtime::FindInModule(name, #function).Map([](void* address) { \
    return reinterpret_cast<decltype(&(function))>(address);              \
  })

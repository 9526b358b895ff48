#pragma once

#include <new>

#include "base/status.h"

namespace calve::read::parquet_format {

/// Runs `body`. What libparquet throws tells of its own insides, so `failure` stands for it.
template <typename Body>
auto WithLibparquet(Status (*failure)(), const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return CurrentExceptionStatus();
  } catch (const std::exception&) {
    return failure();
  }
}

}  // namespace calve::read::parquet_format

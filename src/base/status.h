#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <exception>
#include <string_view>

namespace calve {

using arrow::Result;
using arrow::Status;

/// The same failure, with "`where`: " before its message unless the message names it already.
Status Within(std::string_view where, const Status& status);

/// The failure that the exception being handled stands for. Call it only inside a `catch`.
Status CurrentExceptionStatus();

/// Runs `body`, which returns a Status or a Result, and turns whatever it throws into a failure.
template <typename Body>
auto Guarded(Body&& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception&) {
    return CurrentExceptionStatus();
  }
}

}  // namespace calve

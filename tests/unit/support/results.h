#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "base/status.h"

namespace calve::test {

/// Fails the test, by throwing, where there is no value.
inline void Ok(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Ok(Result<T> result) {
  Ok(result.status());
  return std::move(result).ValueUnsafe();
}

/// The failure's message, or words that no test expects.
inline std::string Failure(const Status& status) {
  return status.ok() ? "(it succeeded)" : status.message();
}

template <typename T>
std::string Failure(const Result<T>& result) {
  return Failure(result.status());
}

}  // namespace calve::test

#pragma once

#include <arrow/result.h>
#include <arrow/status.h>
#include <nanobind/nanobind.h>

#include <exception>
#include <functional>
#include <string_view>
#include <utility>

namespace calve::python {

/// Reaches Python as one of the exceptions of `calve.errors`.
class Failure : public std::exception {
 public:
  explicit Failure(arrow::Status status) : status_(std::move(status)) {}
  const char* what() const noexcept override { return status_.message().c_str(); }
  const arrow::Status& status() const { return status_; }

 private:
  arrow::Status status_;
};

/// Call once, when the module is loaded.
void TranslateFailures();

inline void ThrowUnlessOk(arrow::Status status) {
  if (!status.ok()) throw Failure(std::move(status));
}

template <typename Value>
Value ValueOrThrow(arrow::Result<Value> result) {
  ThrowUnlessOk(result.status());
  return std::move(result).ValueUnsafe();
}

/// What `body` returns, or a failure for what it throws.
arrow::Status Caught(const std::function<arrow::Status()>& body);

/// For text that may quote a damaged file: bytes that are not UTF-8 become escapes. Needs the GIL.
nanobind::str ToText(std::string_view bytes);

}  // namespace calve::python

#pragma once

#include <mutex>

#include "expr/expr.h"

namespace calve::read {

/// The filter that a consumer tightens while a scan runs. It only prunes. Thread-safe.
class Narrowing {
 public:
  void Set(expr::ExprPtr filter) {
    const std::lock_guard lock(mutex_);
    filter_ = std::move(filter);
  }
  /// Null until the first `Set`.
  expr::ExprPtr Get() const {
    const std::lock_guard lock(mutex_);
    return filter_;
  }

 private:
  mutable std::mutex mutex_;
  expr::ExprPtr filter_;
};

}  // namespace calve::read

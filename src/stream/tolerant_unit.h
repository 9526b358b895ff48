#pragma once

#include "stream/unit.h"

namespace calve::stream {

/// A unit that goes on after a failed fetch, which for any other unit ends the stream.
class TolerantUnit : public Unit {
 public:
  /// Comes between two steps, under the stream's lock, so it must only take note. The next step is
  /// given no bytes, and still follows the shared work of the last `Wait`.
  virtual void OnFetchFailed(const Status& failure) = 0;
};

}  // namespace calve::stream

#pragma once

#include <functional>

#include "changes/row_shape.h"
#include "stream/unit.h"

namespace calve::changes {

/// What is done with a batch that was read. Gives a batch of the output, or null.
using Digest = std::function<Result<BatchPtr>(const arrow::RecordBatch&)>;

/// The same unit, whose batches and whose children's are digested on the thread that decoded them.
stream::UnitPtr MakeDigestUnit(stream::UnitPtr unit, Digest digest);

/// For a stream in order: each item holds a `Postponed`, for the consumer to digest in its turn.
struct Postponed {
  BatchPtr batch;
  Digest digest;
};
stream::UnitPtr MakePostponingUnit(stream::UnitPtr unit, Digest digest);

}  // namespace calve::changes

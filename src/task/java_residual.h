#pragma once

#include "base/json_writer.h"
#include "expr/expr.h"

namespace calve::task {

/// Writes a filter so that Java's evaluator keeps the same rows as ours, or else refuses it. Java
/// puts null first and NaN last, tells -0.0 from 0.0, and orders uuids by signed halves.
void WriteJavaResidual(JsonWriter& out, const expr::ExprPtr& residual,
                       const format::Schema& schema);

}  // namespace calve::task

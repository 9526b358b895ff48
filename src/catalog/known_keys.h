#pragma once

#include "base/status.h"
#include "calve/options.h"

namespace calve::catalog {

/// Fails on a key that is not one of calve's, Java's or PyIceberg's, yet is so like one of calve's
/// that it was surely meant to be. Ignored, it might have another store's table read.
Status RefuseNearMisses(const Properties& given);

}  // namespace calve::catalog

#pragma once

#include <string_view>

#include "base/status.h"
#include "changes/record.h"

namespace calve::changes {

/// Appends bytes that are the same for two variants exactly when their values are, however each is
/// encoded. A rewrite may change a variant's dictionary and the widths of its offsets, and
/// shredding those of its numbers: integers and decimals are therefore compared by value.
Status PutVariantIdentity(std::string_view metadata, std::string_view value, Scratch& out);

}  // namespace calve::changes

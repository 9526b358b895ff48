#pragma once

#include "read/file_format.h"

/// The entry of the module that this folder makes; the caller owns the reader. It reads through
/// liborc itself: Arrow's adapter would wrap timestamps past 2262, and shows no statistics.
extern "C" calve::read::FileReader* calve_make_orc_reader(
    const calve::stream::Execution& execution);

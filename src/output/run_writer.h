#pragma once

#include <cstdint>

#include "output/sequencer.h"

namespace calve::output {

/// Encodes a run, and hands in its pieces. Only a piece of one row takes more than `room` of a
/// file. A failure is that of every other run of `sequencer` too. Thread-safe.
Status WriteRun(Run run, const Encoder& encoder, int64_t room, Sequencer& sequencer);

}  // namespace calve::output

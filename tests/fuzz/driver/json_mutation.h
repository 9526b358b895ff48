#pragma once

#include <random>
#include <string>

namespace calve::fuzz {

/// libFuzzer's own mutation, giving at most `most` bytes.
std::string MutateBytes(std::string bytes, size_t most);

/// Changes, drops or repeats one value, so that the text mostly stays JSON and reaches our code.
std::string MutateJson(std::string text, std::minstd_rand& random);

}  // namespace calve::fuzz

#pragma once

#include <cstdint>
#include <filesystem>

namespace calve::runtime {

/// What this process may use of the machine. `root` holds `proc` and `sys`.
struct Machine {
  static Machine Find(const std::filesystem::path& root = "/");

  int cores = 1;
  int64_t memory = 0;
};

}  // namespace calve::runtime

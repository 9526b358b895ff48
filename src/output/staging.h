#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <string>

// What output files and folders share. Thread-safe.
namespace calve::output {

/// With its closing slash; empty for a bare name.
inline std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// The temporary name beside `target` that `make` could create. Else empty, and `errno` says why.
inline std::string StageBeside(const std::string& target,
                               const std::function<bool(const char*)>& make) {
  constexpr int kMostNames = 1000;
  // Counted over the process, which may stage any number of files in one folder.
  static std::atomic<uint64_t> names_tried = 0;
  for (int attempt = 0; attempt < kMostNames; ++attempt) {
    std::string name = fmt::format("{}.calve-{}-{}.tmp", FolderOf(target), getpid(), names_tried++);
    if (make(name.c_str())) return name;
    if (errno != EEXIST) break;
  }
  return {};
}

}  // namespace calve::output

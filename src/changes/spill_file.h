#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"
#include "io/descriptor.h"

namespace calve::changes {

/// One temporary file, made at the first write. It has no name, so that nothing is left however the
/// process ends. Thread-safe.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    int64_t size = 0;
  };

  /// An empty `directory` means `TMPDIR`, or else /tmp.
  explicit SpillFile(std::string directory);

  Result<Extent> Write(std::span<const uint8_t> bytes);
  /// An extent is read once: its disk space is then given back, where the file system can.
  Status Take(Extent extent, uint8_t* into) const;

 private:
  Status Open();
  Status Failure(const char* action, int error) const;

  std::string directory_;
  std::mutex mutex_;
  std::optional<io::Descriptor> file_;
  int64_t size_ = 0;
};

}  // namespace calve::changes

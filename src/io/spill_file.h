#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"
#include "encryption/cipher.h"
#include "io/descriptor.h"

namespace calve::io {

/// One temporary file, made at the first write. It has no name, so that nothing is left however the
/// process ends, and is encrypted under a key that only this object has. Thread-safe.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    int64_t size = 0;
    encryption::Tag tag{};
  };

  /// An empty `directory` means `TMPDIR`, or else /tmp. `contents` is a plural, for messages.
  SpillFile(const std::string& directory, std::string contents);

  Result<Extent> Write(std::span<const uint8_t> bytes);
  Status Read(Extent extent, uint8_t* into) const;
  /// Reads it for the last time: its disk space is given back, where the file system can.
  Status Take(Extent extent, uint8_t* into) const;
  /// All that has been written.
  int64_t size() const { return size_; }

 private:
  Status Open();
  Status Failure(const char* action, int error) const;

  std::string directory_;
  const std::string contents_;
  std::mutex mutex_;
  std::optional<Descriptor> file_;
  std::string key_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace calve::io

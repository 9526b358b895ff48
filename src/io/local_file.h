#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "io/descriptor.h"
#include "io/store.h"

namespace calve::io {

/// An open regular file. Failures name `uri`. Thread-safe.
class LocalFile {
 public:
  static Result<std::unique_ptr<LocalFile>> Open(const std::string& uri, const std::string& path);

  /// When it was opened.
  int64_t size() const { return size_; }
  /// Blocks. The range must lie within `size`.
  Status Read(ByteRange range, uint8_t* out) const;
  /// Whether the kernel seems to hold these ranges in memory, so that `Read` would not wait.
  bool IsCached(std::span<const ByteRange> ranges) const;

 private:
  LocalFile(std::string uri, int descriptor) : uri_(std::move(uri)), descriptor_(descriptor) {}

  const std::string uri_;
  const Descriptor descriptor_;
  int64_t size_ = 0;
};

/// The failure that an `errno` means for a local file.
Status LocalFailure(const std::string& uri, int error);

}  // namespace calve::io

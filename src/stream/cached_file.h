#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "io/local_file.h"

namespace calve::stream {

/// A local file whose wanted bytes were in the kernel's cache. Fetching those ahead would hide no
/// latency, and would fill memory that a few small buffers, used again and again, can spare.
///
/// It holds a descriptor only from the first `Read` on. Not thread-safe.
class CachedFile {
 public:
  /// Null unless the file has this size and these ranges are cached.
  static std::shared_ptr<CachedFile> Find(const std::string& uri, const std::string& path,
                                          int64_t size, std::span<const io::ByteRange> ranges);

  CachedFile(std::string uri, std::string path, int64_t size)
      : uri_(std::move(uri)), path_(std::move(path)), size_(size) {}

  Status Read(io::ByteRange range, uint8_t* out);

 private:
  const std::string uri_;
  const std::string path_;
  const int64_t size_;
  std::unique_ptr<io::LocalFile> file_;
};

}  // namespace calve::stream

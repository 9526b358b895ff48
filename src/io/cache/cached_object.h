#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/cache/cache_folder.h"
#include "io/cache/segment.h"
#include "io/store.h"

namespace calve::io {

/// What the disk cache has of one object. Every call blocks. Thread-safe.
class CachedObject {
 public:
  /// `key` is the same only for the same bytes. Only its hash reaches the disk.
  CachedObject(std::shared_ptr<CacheFolder> folder, const std::string& key, Worth worth);

  /// For many short reads: from now on, files stay open until the last copy of this is gone. They
  /// then show no block that is kept later. Not thread-safe.
  void HoldFilesOpen() { held_ = std::make_shared<HeldFiles>(); }

  /// The object's size, if anything near this offset is kept.
  std::optional<int64_t> SizeAt(int64_t offset) const;
  /// Whether all of the range seems to be kept, and in the kernel's memory.
  bool IsAtHand(int64_t size, ByteRange range) const;
  /// Fills what it can of a range that lies within `size`. Gives the shortest part that holds the
  /// rest, which is empty if there is none.
  ByteRange Load(int64_t size, ByteRange range, uint8_t* out) const;
  /// Keeps the whole blocks among these bytes, if there is room.
  void Keep(const ReadResult& read) const;

 private:
  struct HeldFiles {
    ~HeldFiles();

    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const Segment>> by_name;
  };

  std::shared_ptr<const Segment> Open(const std::string& name) const;
  std::string FileAt(int64_t offset, Worth worth) const;
  /// Calls `visit` with each file that has blocks of this segment, until it returns true.
  template <typename Visit>
  bool AnySegment(int64_t offset, const Visit& visit) const;

  std::shared_ptr<CacheFolder> folder_;
  std::string name_;
  Worth worth_;
  std::shared_ptr<HeldFiles> held_;
};

}  // namespace calve::io

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <string>

#include "io/descriptor.h"
#include "io/store.h"
#include "runtime/resources.h"

namespace calve::io {

/// The files of the disk cache, which many processes share, and the limit on their size. It knows
/// nothing of what they hold. Every call blocks, but never on another process. Thread-safe.
class CacheFolder {
 public:
  /// Null where the runtime has no cache. Nothing is on disk before the first `Write`.
  static std::shared_ptr<CacheFolder> Of(const runtime::Resources& resources);

  explicit CacheFolder(const runtime::Resources& resources);

  /// A file's name says what it is worth.
  static std::string FileName(const std::string& stem, Worth worth);

  /// Not valid while the folder is missing, or is open to others. It may be deleted and made again
  /// at any time, so this is not for keeping.
  Descriptor Open() const;

  /// Makes room for `bytes` more, and calls `write` with the folder; or does not, where there is
  /// none to be had.
  void Write(int64_t bytes, const std::function<void(int folder)>& write);

 private:
  Descriptor OpenOrMake();
  /// Removes what is least worth keeping. Gives the pages that are left.
  int64_t Sweep(int folder, int64_t wanted_pages) const;

  const std::string named_;
  const std::string path_;
  const int64_t most_pages_;
  const decltype(RuntimeOptions::on_outage) say_;
  std::atomic<bool> has_complained_ = false;
  /// Mirrors the lock on the tally, so that threads wait for each other where processes give way.
  std::shared_mutex mutex_;
};

}  // namespace calve::io

#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace calve {

namespace runtime {
struct Resources;
}

/// A plain value. Later releases may add members, so set them by name.
struct RuntimeOptions {
  /// Bytes for fetched data, delete sets and waiting batches, over all executions. Zero means
  /// 256 MiB a thread and at least 1 GiB, or a quarter of the memory available if that is less.
  int64_t memory_limit = 0;
  /// Zero means one for each core that the process may use.
  int threads = 0;
  /// Keep manifests, footers and delete files from one scan to the next, in up to a quarter of the
  /// memory limit. A file small enough to be fetched with its footer is kept whole.
  bool cache = false;
  /// A folder in which to keep what is read of remote tables, for this and other processes of its
  /// user. Empty means `CALVE_CACHE_DIR`, and without that no disk cache.
  std::string cache_dir;
  /// Its most bytes. Zero means `CALVE_CACHE_SIZE`, else 10 GiB.
  int64_t cache_size = 0;
  /// Told when a store or a catalog stops answering and is waited for, when it is back, and when
  /// the disk cache cannot be used. Unset, that goes to stderr. Like the next, it is called from
  /// any thread, and must not block or throw.
  std::function<void(const std::string&)> on_outage;
  /// Given a line for each request to a store or a catalog, with no secret in it.
  std::function<void(const std::string&)> on_request;
  /// The key service of encrypted tables, unless `encryption.kms-type` names one: gives the key
  /// that `key_id` has wrapped. It is called from any thread, at most once an hour for a key, and
  /// may block. The call may outlast the scan that was cancelled while waiting for it.
  std::function<arrow::Result<std::string>(const std::string& wrapped, const std::string& key_id)>
      unwrap_key;
};

/// What the scans of a process share: a memory budget, threads, connections, credentials and
/// logins.
///
/// A cheap handle: copies share everything, and tables and readers keep it alive. Thread-safe.
class Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options = {});

  int threads() const;
  int64_t memory_limit() const;
  /// Once every reader is gone, only what the cache holds.
  int64_t memory_in_use() const;

  /// For calve's own use.
  const std::shared_ptr<runtime::Resources>& resources() const { return resources_; }

 private:
  std::shared_ptr<runtime::Resources> resources_;
};

/// calve's version, as MAJOR.MINOR.PATCH. The text lives as long as the process.
const char* Version();

}  // namespace calve

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

namespace calve::runtime {

/// False under AddressSanitizer, from which spare room and reuse would hide faults.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kRecycles = false;
#elif defined(__has_feature)
inline constexpr bool kRecycles = !__has_feature(address_sanitizer);
#else
inline constexpr bool kRecycles = true;
#endif

/// One heap of large blocks for all threads. Arrow's allocators keep a heap for each thread, which
/// costs megabytes even while it is idle, and a scan's buffers pass from thread to thread.
/// Thread-safe, and never destroyed, since batches may outlive all else.
arrow::MemoryPool* RecyclingPool();

/// Has the kernel clear a buffer's fresh pages now, and not at their first use. Others may be
/// writing to it meanwhile.
void FaultIn(const arrow::Buffer& buffer);

/// While this lives, that pool may keep so many bytes that are not in use. Of several, the largest
/// holds.
class RecyclingAllowance {
 public:
  explicit RecyclingAllowance(int64_t bytes);
  RecyclingAllowance(const RecyclingAllowance&) = delete;
  RecyclingAllowance& operator=(const RecyclingAllowance&) = delete;
  ~RecyclingAllowance();

 private:
  const int64_t bytes_;
};

}  // namespace calve::runtime

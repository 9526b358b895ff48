#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>

namespace calve::io {

/// Owns a file descriptor, or the -1 of a call that failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (valid()) close(number_);
  }

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }

  /// Whether the kernel holds this byte of a file in memory, so that reading it would not wait.
  bool IsInMemory(int64_t offset) const {
    uint8_t byte = 0;
    const iovec into{&byte, 1};
    return preadv2(number_, &into, 1, offset, RWF_NOWAIT) == 1;
  }

 private:
  const int number_;
};

}  // namespace calve::io

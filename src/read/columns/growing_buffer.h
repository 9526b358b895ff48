#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/status.h"
#include "runtime/recycling_pool.h"

namespace calve::read {

/// Bytes written in place and then handed to an array. Unlike `arrow::BufferBuilder` it never fills
/// spare room with zeros. Not thread-safe.
class GrowingBuffer {
 public:
  int64_t size() const { return size_; }
  int64_t room() const { return capacity_ - size_; }
  uint8_t* data() { return data_; }
  uint8_t* end() { return data_ + size_; }

  /// Makes room for `bytes` more, which moves the data.
  Status Reserve(int64_t bytes) {
    if (buffer_ && bytes <= room()) return Status::OK();
    const int64_t capacity = std::max(size_ + bytes, capacity_ + capacity_ / 2);
    if (size_ == 0) {
      ARROW_ASSIGN_OR_RAISE(buffer_,
                            arrow::AllocateResizableBuffer(capacity, runtime::RecyclingPool()));
    } else {
      ARROW_RETURN_NOT_OK(buffer_->Resize(capacity));
    }
    data_ = buffer_->mutable_data();
    capacity_ = capacity;
    return Status::OK();
  }
  Status Append(const void* bytes, int64_t size) {
    ARROW_RETURN_NOT_OK(Reserve(size));
    std::copy_n(static_cast<const uint8_t*>(bytes), size, end());
    Advance(size);
    return Status::OK();
  }
  /// `size` is within what was reserved.
  void SetSize(int64_t size) { size_ = size; }
  void Advance(int64_t bytes) { size_ += bytes; }

  /// Leaves this empty.
  Result<std::shared_ptr<arrow::Buffer>> Finish() {
    ARROW_RETURN_NOT_OK(Reserve(0));
    ARROW_RETURN_NOT_OK(
        buffer_->Resize(size_, /*shrink_to_fit=*/size_ < capacity_ - capacity_ / 8));
    std::shared_ptr<arrow::Buffer> finished = std::move(buffer_);
    *this = {};
    return finished;
  }

 private:
  std::unique_ptr<arrow::ResizableBuffer> buffer_;
  uint8_t* data_ = nullptr;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
};

}  // namespace calve::read

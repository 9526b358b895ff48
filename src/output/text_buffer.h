#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>

namespace calve::output {

/// Text being built. Unlike std::string, it lets a formatter write in place. Not thread-safe.
class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;

  /// Room for `size` more bytes. `Advance` then says where the writing stopped.
  char* Reserve(size_t size) {
    if (static_cast<size_t>(limit_ - end_) < size) [[unlikely]] {
      Grow(size);
    }
    return end_;
  }
  void Advance(char* end) { end_ = end; }

  void Append(char c) {
    char* const at = Reserve(1);
    *at = c;
    end_ = at + 1;
  }
  void Append(std::string_view text) {
    if (text.empty()) return;
    char* const at = Reserve(text.size());
    end_ = at + text.size();
    std::memcpy(at, text.data(), text.size());
  }
  void Repeat(char c, size_t count) { end_ = std::fill_n(Reserve(count), count, c); }

  void Truncate(size_t size) { end_ = begin_ + size; }
  void Clear() { end_ = begin_; }
  /// Gives the text away with no copy, and is then empty.
  std::shared_ptr<arrow::Buffer> Release();

  size_t size() const { return end_ - begin_; }
  /// Valid until the next change.
  std::string_view view() const { return {begin_, size()}; }

 private:
  [[gnu::noinline]] void Grow(size_t more);

  std::unique_ptr<arrow::ResizableBuffer> storage_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace calve::output

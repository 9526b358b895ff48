#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <vector>

namespace calve::output {

/// Text being built. Unlike std::string, it lets a formatter write in place. Not thread-safe.
class TextBuffer {
 public:
  /// Room for `size` more bytes. `Advance` then says where the writing stopped.
  char* Reserve(size_t size) {
    if (storage_.size() - size_ < size) [[unlikely]] {
      Grow(size);
    }
    return storage_.data() + size_;
  }
  void Advance(const char* end) { size_ = end - storage_.data(); }

  void Append(char c) {
    *Reserve(1) = c;
    ++size_;
  }
  void Append(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(Reserve(text.size()), text.data(), text.size());
    size_ += text.size();
  }
  void Repeat(char c, size_t count) {
    std::fill_n(Reserve(count), count, c);
    size_ += count;
  }

  void Truncate(size_t size) { size_ = size; }
  void Clear() { size_ = 0; }

  size_t size() const { return size_; }
  /// Valid until the next change.
  std::string_view view() const { return {storage_.data(), size_}; }

 private:
  [[gnu::noinline]] void Grow(size_t size) {
    storage_.resize(std::max(size_ + size, 2 * storage_.size()));
  }

  std::vector<char> storage_;
  size_t size_ = 0;
};

}  // namespace calve::output

#include "output/text_buffer.h"

#include <new>

#include "runtime/recycling_pool.h"

namespace calve::output {

// From that pool, since text is often freed by another thread than the one that made it.
void TextBuffer::Grow(size_t more) {
  const size_t used = size();
  const size_t room = std::max({used + more, 2 * static_cast<size_t>(limit_ - begin_), size_t{64}});
  auto grown = arrow::AllocateResizableBuffer(static_cast<int64_t>(room), runtime::RecyclingPool());
  if (!grown.ok()) throw std::bad_alloc();
  char* const begin = (*grown)->mutable_data_as<char>();
  end_ = std::copy_n(begin_, used, begin);
  begin_ = begin;
  limit_ = begin + room;
  storage_ = *std::move(grown);
}

std::shared_ptr<arrow::Buffer> TextBuffer::Release() {
  if (storage_ == nullptr) Grow(0);
  // Shortening in place cannot fail.
  static_cast<void>(storage_->Resize(static_cast<int64_t>(size()), /*shrink_to_fit=*/false));
  begin_ = end_ = limit_ = nullptr;
  return std::move(storage_);
}

}  // namespace calve::output

#include "read/deletes/key_spill.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "runtime/recycling_pool.h"

namespace calve::read {

KeySpill::KeySpill(const std::string& directory, Shape shape,
                   std::shared_ptr<runtime::MemoryAccount> memory)
    : shape_(shape),
      file_(directory, "keys of equality deletes"),
      buckets_(shape.buckets),
      memory_(std::move(memory), std::ssize(buckets_) * shape.page_bytes) {}

Status KeySpill::WritePage(Bucket& bucket) {
  if (bucket.used == 0) return Status::OK();
  const auto size = static_cast<size_t>(std::exchange(bucket.used, 0));
  return file_.Write({bucket.page->data(), size}).Value(&bucket.pages.emplace_back());
}

// A key that is longer than a page gets a page of its own size.
Status KeySpill::MakeRoom(Bucket& bucket, int64_t bytes) {
  ARROW_RETURN_NOT_OK(WritePage(bucket));
  const int64_t size = std::max(bytes, shape_.page_bytes);
  if (bucket.page && bucket.page->size() == size) return Status::OK();
  return arrow::AllocateResizableBuffer(size, runtime::RecyclingPool()).Value(&bucket.page);
}

Status KeySpill::Add(KeyRows& rows, std::span<const uint8_t> keep, uint64_t base,
                     const int64_t* offsets) {
  const KeyRows::Groups groups = rows.Group(buckets_.size(), keep);
  // Where it starts is as good as random, so that threads do not queue behind each other.
  const size_t first = rows.hashes().empty() ? 0 : rows.hashes().front() >> 32;
  for (size_t turn = 0; turn < buckets_.size(); ++turn) {
    const size_t index = (first + turn) & (buckets_.size() - 1);
    const std::span<const uint32_t> own = groups[index];
    if (own.empty()) continue;
    Bucket& bucket = buckets_[index];
    const std::lock_guard lock(bucket.mutex);
    bucket.entries += std::ssize(own);
    for (const uint32_t row : own) {
      const Key key = rows.At(row);
      const uint64_t number = base + (offsets != nullptr ? offsets[row] : 0);
      const auto room =
          static_cast<int64_t>(sizeof(key.hash) + sizeof(number) + RoomForMarked(key.bytes));
      if (!bucket.page || bucket.used + room > bucket.page->size()) {
        ARROW_RETURN_NOT_OK(MakeRoom(bucket, room));
      }
      char* const page = bucket.page->mutable_data_as<char>();
      char* const out = page + bucket.used;
      std::memcpy(out, &key.hash, sizeof(key.hash));
      std::memcpy(out + sizeof(key.hash), &number, sizeof(number));
      bucket.used = PutMarked(out + sizeof(key.hash) + shape_.number_bytes, key.bytes) - page;
    }
    if (bucket.page->size() > shape_.page_bytes) ARROW_RETURN_NOT_OK(MakeRoom(bucket, 0));
  }
  return Status::OK();
}

Status KeySpill::Finish() {
  for (Bucket& bucket : buckets_) {
    ARROW_RETURN_NOT_OK(WritePage(bucket));
    bucket.page.reset();
  }
  memory_.Resize(0);
  return Status::OK();
}

Result<std::span<const KeySpill::Entry>> KeySpill::Cursor::Read(const KeySpill& spill,
                                                                size_t bucket, size_t page) {
  const io::SpillFile::Extent extent = spill.buckets_[bucket].pages[page];
  const size_t number_bytes = spill.shape_.number_bytes;
  // With room to read the last number as a whole word.
  bytes_.resize(std::max(bytes_.size(), extent.size + sizeof(uint64_t)));
  ARROW_RETURN_NOT_OK(spill.file_.Read(extent, bytes_.data()));
  entries_.clear();
  const char* in = reinterpret_cast<const char*>(bytes_.data());
  for (const char* const end = in + extent.size; in < end;) {
    Entry& entry = entries_.emplace_back();
    std::memcpy(&entry.key.hash, in, sizeof(uint64_t));
    std::memcpy(&entry.number, in + sizeof(uint64_t), sizeof(uint64_t));
    entry.number &= UINT64_MAX >> 8 * (sizeof(uint64_t) - number_bytes);
    in += sizeof(uint64_t) + number_bytes;
    entry.key.bytes = TakeMarked(in);
  }
  return entries_;
}

}  // namespace calve::read

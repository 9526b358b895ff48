#include "stream/decryption.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "encryption/gcm_stream.h"
#include "runtime/recycling_pool.h"

namespace calve::stream {
namespace {

namespace gcm = encryption::gcm_stream;

// It keeps the fetched bytes, since by those the stream measures how far it has read ahead.
class PlainBuffer final : public arrow::Buffer {
 public:
  PlainBuffer(const std::shared_ptr<arrow::Buffer>& plain, int64_t size,
              std::shared_ptr<arrow::Buffer> stored, std::shared_ptr<runtime::MemoryAccount> memory)
      : arrow::Buffer(plain, 0, size),
        stored_(std::move(stored)),
        memory_(std::move(memory), size) {}

 private:
  std::shared_ptr<arrow::Buffer> stored_;
  runtime::Reservation memory_;
};

}  // namespace

Decryption::Decryption(encryption::FileKey key, int64_t recorded_size,
                       std::shared_ptr<runtime::MemoryAccount> memory)
    : key_(std::move(key)), memory_(std::move(memory)) {
  if (!key_.file_length && recorded_size > 0) key_.file_length = recorded_size;
}

int64_t Decryption::recorded_size() const { return gcm::PlainSize(key_.file_length.value_or(0)); }

io::ByteRange Decryption::Stored(io::ByteRange plain) const {
  // No file is so long, and what is beyond its end is not fetched.
  constexpr int64_t kFarthest = INT64_MAX / 2;
  const int64_t from = gcm::StoredOffset(std::min(plain.offset, kFarthest) / gcm::kBlockSize);
  const int64_t to =
      gcm::StoredOffset((std::min(plain.end(), kFarthest) - 1) / gcm::kBlockSize + 1);
  const int64_t size = key_.file_length.value_or(0);
  return {from, (size > from ? std::min(to, size) : to) - from};
}

Result<io::ReadResult> Decryption::Plain(const io::ReadResult& stored) const {
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> plain,
                        arrow::AllocateBuffer(stored.bytes->size(), runtime::RecyclingPool()));
  ARROW_ASSIGN_OR_RAISE(const int64_t size,
                        gcm::DecryptBlocks(key_, stored.object_size, stored.offset,
                                           encryption::AsBytes(std::string_view(*stored.bytes)),
                                           plain->mutable_data()));
  return io::ReadResult{std::make_shared<PlainBuffer>(plain, size, stored.bytes, memory_),
                        gcm::PlainSize(stored.offset), gcm::PlainSize(stored.object_size)};
}

}  // namespace calve::stream

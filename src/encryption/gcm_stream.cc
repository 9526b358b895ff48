#include "encryption/gcm_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/bytes.h"

namespace calve::encryption::gcm_stream {
namespace {

constexpr std::string_view kMagic = "AGS1";

Status CheckHeader(Bytes start) {
  if (std::ssize(start) < kHeaderSize + kBlockOverhead) {
    return Status::Invalid("the encrypted file is truncated: it has only ", start.size(), " bytes");
  }
  if (!std::ranges::equal(start.first(kMagic.size()), AsBytes(kMagic))) return NotEncrypted();
  const auto block_size = LoadAs<uint32_t>(&start[kMagic.size()]);
  if (block_size == kBlockSize) return Status::OK();
  return Status::Invalid("the encrypted file's header gives blocks of ", block_size,
                         " bytes, where Iceberg writes ", kBlockSize);
}

}  // namespace

int64_t PlainSize(int64_t stored_size) {
  const int64_t size = std::max(stored_size, kHeaderSize) - kHeaderSize;
  return size / kStoredBlockSize * kBlockSize +
         std::max<int64_t>(size % kStoredBlockSize - kBlockOverhead, 0);
}

Result<int64_t> DecryptBlocks(const FileKey& key, int64_t file_size, int64_t offset, Bytes stored,
                              uint8_t* out) {
  if (offset == 0) {
    ARROW_RETURN_NOT_OK(CheckHeader(stored));
    stored = stored.subspan(kHeaderSize);
  }
  // Nothing in the stream marks its last block.
  if (const int64_t recorded = key.file_length.value_or(file_size); recorded != file_size) {
    return Status::Invalid("the encrypted file has ", file_size, " bytes, but was written with ",
                           recorded, ": it is truncated or altered");
  }
  std::string aad = key.aad_prefix + std::string(sizeof(uint32_t), '\0');
  int64_t written = 0;
  for (auto number = static_cast<uint32_t>(offset / kStoredBlockSize); !stored.empty(); ++number) {
    const Bytes block = stored.first(std::min<size_t>(stored.size(), kStoredBlockSize));
    std::memcpy(&aad[key.aad_prefix.size()], &number, sizeof(number));
    if (!DecryptBlock(key.key, aad, block, out + written)) {
      return NotAuthentic(fmt::format("block {}", number));
    }
    written += std::ssize(block) - kBlockOverhead;
    stored = stored.subspan(block.size());
  }
  return written;
}

}  // namespace calve::encryption::gcm_stream

#pragma once

#include <cstdint>

#include "encryption/cipher.h"
#include "encryption/file_key.h"

// Iceberg's AES GCM Stream: a header, and then blocks of equal length, but for the last.
namespace calve::encryption::gcm_stream {

/// Of a block's plaintext. Java writes and reads no other, and knowing it saves a round trip.
inline constexpr int64_t kBlockSize = 1 << 20;
inline constexpr int64_t kStoredBlockSize = kBlockSize + kBlockOverhead;
inline constexpr int64_t kHeaderSize = 8;

/// Where a block starts in the stored file. The header goes with the first.
inline int64_t StoredOffset(int64_t block) {
  return block == 0 ? 0 : kHeaderSize + block * kStoredBlockSize;
}

/// How much plaintext the file's first `stored_size` bytes hold, if they end with a block.
int64_t PlainSize(int64_t stored_size);

/// Decrypts `stored`, which is whole blocks from `offset` on, of a file that has `file_size` bytes.
/// `out` has room for as many bytes. Gives how many it got.
Result<int64_t> DecryptBlocks(const FileKey& key, int64_t file_size, int64_t offset, Bytes stored,
                              uint8_t* out);

}  // namespace calve::encryption::gcm_stream

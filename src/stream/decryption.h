#pragma once

#include <memory>

#include "encryption/file_key.h"
#include "io/store.h"
#include "runtime/memory.h"

namespace calve::stream {

/// Maps between what is read of an AES GCM Stream and what is fetched. So stores and caches see
/// only ciphertext. Immutable.
class Decryption {
 public:
  /// `recorded_size` stands in for a length that the key lacks, unless it is zero.
  Decryption(encryption::FileKey key, int64_t recorded_size,
             std::shared_ptr<runtime::MemoryAccount> memory);

  /// Of the plaintext, or zero where it is not known.
  int64_t recorded_size() const;
  /// The blocks that hold this plaintext.
  io::ByteRange Stored(io::ByteRange plain) const;
  /// Takes what came for such a range. The plaintext counts against the memory budget too.
  Result<io::ReadResult> Plain(const io::ReadResult& stored) const;

 private:
  encryption::FileKey key_;
  std::shared_ptr<runtime::MemoryAccount> memory_;
};

}  // namespace calve::stream

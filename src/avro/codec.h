#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/status.h"

namespace calve::avro {

enum class Codec : uint8_t { kNull, kDeflate, kSnappy, kZstandard, kBzip2, kXz };

/// From a header's `avro.codec`.
Result<Codec> ParseCodec(std::string_view name);

/// Some writers put a whole manifest in one block.
inline constexpr size_t kMaxBlockSize = size_t{512} << 20;

/// Decompresses block after block, reusing its state and its memory. Not thread-safe.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> Make(Codec codec, size_t max_size = kMaxBlockSize);
  virtual ~Decompressor() = default;

  /// The result lives until the next call, and no longer than `block`.
  virtual Result<std::string_view> Decompress(std::string_view block) = 0;
};

}  // namespace calve::avro

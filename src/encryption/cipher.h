#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

// AES-GCM, by OpenSSL, which is set up at the first call. A key has 16, 24 or 32 bytes. All calls
// are thread-safe.
namespace calve::encryption {

using Bytes = std::span<const uint8_t>;
using Nonce = std::array<uint8_t, 12>;
using Tag = std::array<uint8_t, 16>;

/// A block is a nonce, the ciphertext and a tag, in Iceberg and in Parquet alike.
inline constexpr int64_t kBlockOverhead = sizeof(Nonce) + sizeof(Tag);

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline bool IsKeySize(size_t size) { return size == 16 || size == 24 || size == 32; }

/// `out` has room for as many bytes as the input, and may be the input itself.
Result<Tag> Encrypt(std::string_view key, const Nonce& nonce, std::string_view aad, Bytes plain,
                    uint8_t* out);
/// The same. False unless it is authentic, and `out` must then not be used.
[[nodiscard]] bool Decrypt(std::string_view key, const Nonce& nonce, std::string_view aad,
                           Bytes ciphertext, const Tag& tag, uint8_t* out);

/// `out` has room for the block less its overhead.
[[nodiscard]] bool DecryptBlock(std::string_view key, std::string_view aad, Bytes block,
                                uint8_t* out);

/// Of 32 bytes.
Result<std::string> RandomKey();
/// HMAC-SHA256.
Result<std::string> KeyedHash(std::string_view key, std::string_view message);

}  // namespace calve::encryption

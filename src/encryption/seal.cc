#include "encryption/seal.h"

#include <algorithm>

#include "base/bytes.h"
#include "encryption/cipher.h"

namespace calve::encryption {
namespace {

// In the place of the version of key metadata, so that other readers refuse it. A block follows.
constexpr std::string_view kSealMark = "C";

}  // namespace

Result<Seal> Seal::Under(std::string_view unwrapped) {
  Seal seal;
  ARROW_ASSIGN_OR_RAISE(seal.cipher_key_, KeyedHash(unwrapped, "calve task keys"));
  ARROW_ASSIGN_OR_RAISE(seal.nonce_key_, KeyedHash(unwrapped, "calve task nonces"));
  return seal;
}

bool Seal::IsSealed(std::string_view key_metadata) { return key_metadata.starts_with(kSealMark); }
bool Seal::IsWithheld(std::string_view key_metadata) { return key_metadata == kSealMark; }

// The nonce is a keyed hash of the plaintext, so it comes again only with that.
std::string Seal::Close(std::string_view key_metadata) const {
  std::string sealed(kSealMark);
  if (cipher_key_.empty()) return sealed;
  const Result<std::string> hash = KeyedHash(nonce_key_, key_metadata);
  if (!hash.ok()) return sealed;
  std::string ciphertext(key_metadata.size(), '\0');
  const Result<Tag> tag =
      Encrypt(cipher_key_, LoadAs<Nonce>(hash->data()), "", AsBytes(key_metadata),
              reinterpret_cast<uint8_t*>(ciphertext.data()));
  if (!tag.ok()) return sealed;
  return sealed.append(*hash, 0, sizeof(Nonce)).append(ciphertext).append(tag->begin(), tag->end());
}

std::optional<std::string> Seal::Open(std::string_view sealed) const {
  if (!IsSealed(sealed)) return std::nullopt;
  const Bytes block = AsBytes(sealed.substr(kSealMark.size()));
  std::string plain(std::max<int64_t>(std::ssize(block) - kBlockOverhead, 0), '\0');
  if (DecryptBlock(cipher_key_, "", block, reinterpret_cast<uint8_t*>(plain.data()))) return plain;
  return std::nullopt;
}

}  // namespace calve::encryption

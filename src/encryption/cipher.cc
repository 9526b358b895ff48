#include "encryption/cipher.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>

#include "base/bytes.h"

namespace calve::encryption {
namespace {

constexpr size_t kLongestKey = 32;

// Left in this thread's queue, OpenSSL's error would be blamed on its next TLS call.
Status LibraryFailure(std::string_view action) {
  ERR_clear_error();
  return Status::IOError("OpenSSL cannot ", action, "; check its configuration");
}

// OpenSSL counts in an int.
bool Update(EVP_CIPHER_CTX* context, Bytes input, uint8_t* out) {
  constexpr size_t kMostAtOnce = size_t{1} << 30U;
  for (size_t at = 0; at < input.size(); at += kMostAtOnce) {
    const auto size = static_cast<int>(std::min(input.size() - at, kMostAtOnce));
    int written = 0;
    if (EVP_CipherUpdate(context, out ? out + at : nullptr, &written, &input[at], size) != 1) {
      return false;
    }
  }
  return true;
}

// Finding the cipher takes longer than a small page does, so each thread keeps its contexts.
EVP_CIPHER_CTX* Begin(std::string_view key, const Nonce& nonce, std::string_view aad,
                      bool encrypts) {
  using Context =
      std::unique_ptr<EVP_CIPHER_CTX, decltype([](auto* one) { EVP_CIPHER_CTX_free(one); })>;
  constexpr std::array kCiphers = {EVP_aes_128_gcm, EVP_aes_192_gcm, EVP_aes_256_gcm};
  thread_local std::array<Context, kCiphers.size()> contexts;
  if (!IsKeySize(key.size())) return nullptr;
  const size_t which = key.size() / 8 - 2;
  Context& context = contexts[which];
  const EVP_CIPHER* const cipher = context ? nullptr : kCiphers[which]();
  if (!context) context.reset(EVP_CIPHER_CTX_new());
  if (!context ||
      EVP_CipherInit_ex2(context.get(), cipher, AsBytes(key).data(), nonce.data(), encrypts ? 1 : 0,
                         nullptr) != 1 ||
      !Update(context.get(), AsBytes(aad), nullptr)) {
    context.reset();
  }
  return context.get();
}

bool End(EVP_CIPHER_CTX* context) {
  uint8_t unused = 0;
  int written = 0;
  return EVP_CipherFinal_ex(context, &unused, &written) == 1;
}

}  // namespace

Result<Tag> Encrypt(std::string_view key, const Nonce& nonce, std::string_view aad, Bytes plain,
                    uint8_t* out) {
  Tag tag{};
  EVP_CIPHER_CTX* const context = Begin(key, nonce, aad, /*encrypts=*/true);
  if (context && Update(context, plain, out) && End(context) &&
      EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, sizeof(Tag), tag.data()) == 1) {
    return tag;
  }
  return LibraryFailure("encrypt with AES-GCM");
}

bool Decrypt(std::string_view key, const Nonce& nonce, std::string_view aad, Bytes ciphertext,
             const Tag& tag, uint8_t* out) {
  Tag expected = tag;
  EVP_CIPHER_CTX* const context = Begin(key, nonce, aad, /*encrypts=*/false);
  const bool is_authentic =
      context && Update(context, ciphertext, out) &&
      EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, sizeof(Tag), expected.data()) == 1 &&
      End(context);
  if (!is_authentic) ERR_clear_error();
  return is_authentic;
}

bool DecryptBlock(std::string_view key, std::string_view aad, Bytes block, uint8_t* out) {
  return std::ssize(block) >= kBlockOverhead &&
         Decrypt(key, LoadAs<Nonce>(block.data()), aad,
                 block.subspan(sizeof(Nonce), block.size() - kBlockOverhead),
                 LoadAs<Tag>(block.last(sizeof(Tag)).data()), out);
}

Result<std::string> RandomKey() {
  std::string key(kLongestKey, '\0');
  if (RAND_priv_bytes(reinterpret_cast<uint8_t*>(key.data()), kLongestKey) == 1) return key;
  return LibraryFailure("make a random key");
}

Result<std::string> KeyedHash(std::string_view key, std::string_view message) {
  std::string hash(kLongestKey, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), AsBytes(message).data(),
           message.size(), reinterpret_cast<uint8_t*>(hash.data()), nullptr) != nullptr) {
    return hash;
  }
  return LibraryFailure("compute an HMAC");
}

}  // namespace calve::encryption

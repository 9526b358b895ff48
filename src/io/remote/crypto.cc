#include "io/remote/crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include <memory>

namespace calve::io {
namespace {

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Left in this thread's queue, OpenSSL's error would be blamed on its next TLS call.
Status Failure(const char* message) {
  ERR_clear_error();
  return Status::Invalid(message);
}

}  // namespace

Result<std::string> HmacSha256(std::string_view key, std::string_view message) {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned int size = 0;
  if (!HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Bytes(message), message.size(),
            Room(digest), &size)) {
    return Failure("OpenSSL cannot compute an HMAC");
  }
  return digest.substr(0, size);
}

Result<std::string> SignRs256(std::string_view pem, std::string_view message) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_password, nullptr) : nullptr,
      EVP_PKEY_free);
  if (!key) return Failure("the private key is not in PEM form");

  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_size(key.get()), '\0');
  size_t size = signature.size();
  if (!context ||
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), Room(signature), &size, Bytes(message), message.size()) != 1) {
    return Failure("the private key cannot sign");
  }
  return signature.substr(0, size);
}

}  // namespace calve::io

#include "sql/openssl_ciphers.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <duckdb/common/encryption_state.hpp>
#include <duckdb/common/encryption_types.hpp>
#include <duckdb/common/exception.hpp>
#include <duckdb/common/numeric_utils.hpp>
#include <memory>
#include <string>

namespace calve::sql {
namespace {

using duckdb::const_data_ptr_t;
using duckdb::CryptoHashFunction;
using duckdb::data_ptr_t;
using duckdb::idx_t;
using Metadata = duckdb::unique_ptr<duckdb::EncryptionStateMetadata>;

void ThrowUnless(bool has_worked, const std::string& problem) {
  if (has_worked) return;
  // Left in this thread's queue, OpenSSL's error would be blamed on its next TLS call.
  ERR_clear_error();
  throw duckdb::IOException(problem);
}

void CheckCipher(int result) { ThrowUnless(result == 1, "OpenSSL cannot run an AES cipher"); }

class OpenSslState final : public duckdb::EncryptionState {
 public:
  explicit OpenSslState(Metadata chosen) : EncryptionState(std::move(chosen)) {}

  void InitializeEncryption(duckdb::EncryptionNonce& nonce, const_data_ptr_t key,
                            const_data_ptr_t aad, idx_t aad_size) override {
    Start(true, nonce, key, aad, aad_size);
  }
  void InitializeDecryption(duckdb::EncryptionNonce& nonce, const_data_ptr_t key,
                            const_data_ptr_t aad, idx_t aad_size) override {
    Start(false, nonce, key, aad, aad_size);
  }

  size_t Process(const_data_ptr_t in, idx_t size, data_ptr_t out, idx_t /*room*/) override {
    int written = 0;
    CheckCipher(
        EVP_CipherUpdate(context_.get(), out, &written, in, duckdb::NumericCast<int>(size)));
    return written;
  }

  size_t Finalize(data_ptr_t out, idx_t used, data_ptr_t tag, idx_t tag_size) override {
    const auto exchange_tag = [&](int how) {
      if (GetCipher() != duckdb::EncryptionTypes::GCM) return;
      CheckCipher(EVP_CIPHER_CTX_ctrl(context_.get(), how, static_cast<int>(tag_size), tag));
    };
    if (!encrypts_) exchange_tag(EVP_CTRL_AEAD_SET_TAG);
    int written = 0;
    ThrowUnless(EVP_CipherFinal_ex(context_.get(), out + used, &written) == 1,
                "an encrypted block fails authentication: it was altered, or the key is wrong");
    if (encrypts_) exchange_tag(EVP_CTRL_AEAD_GET_TAG);
    return used + written;
  }

  void GenerateRandomData(data_ptr_t data, idx_t size) override {
    ThrowUnless(RAND_bytes(data, duckdb::NumericCast<int>(size)) == 1,
                "OpenSSL has no random bytes to give");
  }

 private:
  void Start(bool encrypts, duckdb::EncryptionNonce& nonce, const_data_ptr_t key,
             const_data_ptr_t aad, idx_t aad_size) {
    encrypts_ = encrypts;
    const std::string name = "AES-" + std::to_string(8 * metadata->GetKeyLen()) + "-" +
                             duckdb::EncryptionTypes::CipherToString(GetCipher());
    const EVP_CIPHER* const cipher = EVP_get_cipherbyname(name.c_str());
    ThrowUnless(cipher != nullptr && context_ != nullptr, "OpenSSL has no " + name);
    CheckCipher(
        EVP_CipherInit_ex2(context_.get(), cipher, key, nonce.data(), encrypts ? 1 : 0, nullptr));
    if (aad_size > 0) Process(aad, aad_size, nullptr, 0);
  }

  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
  bool encrypts_ = false;
};

const EVP_MD* DigestOf(CryptoHashFunction function) {
  if (function == CryptoHashFunction::MD5) return EVP_md5();
  return function == CryptoHashFunction::SHA1 ? EVP_sha1() : EVP_sha256();
}

// It takes the place of DuckDB's own for every use, so it must hash too.
class OpenSslCiphers final : public duckdb::EncryptionUtil {
 public:
  duckdb::shared_ptr<duckdb::EncryptionState> CreateEncryptionState(
      Metadata metadata) const override {
    return duckdb::make_shared_ptr<OpenSslState>(std::move(metadata));
  }

  void Hash(CryptoHashFunction function, const_data_ptr_t in, idx_t size,
            data_ptr_t out) const override {
    ThrowUnless(EVP_Digest(in, size, out, nullptr, DigestOf(function), nullptr) == 1,
                "OpenSSL cannot compute a hash");
  }

  void Hmac(CryptoHashFunction function, const_data_ptr_t key, idx_t key_size, const_data_ptr_t in,
            idx_t size, data_ptr_t out) const override {
    ThrowUnless(HMAC(DigestOf(function), key, duckdb::NumericCast<int>(key_size), in, size, out,
                     nullptr) != nullptr,
                "OpenSSL cannot compute an HMAC");
  }
};

}  // namespace

void LendCiphers(duckdb::DBConfig& config) {
  config.encryption_util = duckdb::make_shared_ptr<OpenSslCiphers>();
}

}  // namespace calve::sql

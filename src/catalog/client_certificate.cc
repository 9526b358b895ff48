#include "catalog/client_certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>

#include "io/remote/settings.h"

namespace calve::catalog {
namespace {

template <typename Item, auto Read, auto Free>
Result<std::shared_ptr<Item>> ReadPem(const char* setting, const std::string& file,
                                      const char* expected) {
  const Result<std::string> text = io::ReadSmallFile(file);
  if (!text.ok()) return Status::Invalid(setting, ": ", text.status().message());
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(text->data(), static_cast<int>(text->size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::shared_ptr<Item> item(Read(input.get(), nullptr, no_password, nullptr), Free);
  // Left in this thread's queue, OpenSSL's error would be blamed on its next TLS call.
  ERR_clear_error();
  if (item) return item;
  return Status::Invalid(setting, ": ", file, " holds no ", expected, " in PEM form");
}

}  // namespace

Status CheckClientCertificate(const std::string& certificate_file, const std::string& key_file) {
  if (certificate_file.empty()) {
    return key_file.empty() ? Status::OK()
                            : Status::Invalid("ssl.client.key is set, but not ssl.client.cert");
  }
  const auto read_certificate = ReadPem<X509, PEM_read_bio_X509, X509_free>;
  const auto read_key = ReadPem<EVP_PKEY, PEM_read_bio_PrivateKey, EVP_PKEY_free>;
  ARROW_ASSIGN_OR_RAISE(const auto certificate,
                        read_certificate("ssl.client.cert", certificate_file, "certificate"));
  ARROW_ASSIGN_OR_RAISE(const auto key,
                        read_key("ssl.client.key", key_file.empty() ? certificate_file : key_file,
                                 "unencrypted private key"));
  if (X509_check_private_key(certificate.get(), key.get()) == 1) return Status::OK();
  ERR_clear_error();
  return Status::Invalid("ssl.client.key is not the key of ssl.client.cert");
}

}  // namespace calve::catalog

#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

// Signatures, through OpenSSL. Each gives raw bytes.
namespace calve::io {

Result<std::string> HmacSha256(std::string_view key, std::string_view message);

/// RSASSA-PKCS1-v1_5 over SHA-256, with a private key in PEM form.
Result<std::string> SignRs256(std::string_view pem, std::string_view message);

}  // namespace calve::io

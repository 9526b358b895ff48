#pragma once

#include <string>

#include "base/status.h"

namespace calve::catalog {

/// Says what is wrong with the files of `ssl.client.cert` and `ssl.client.key`, which a failed
/// handshake would not. Either may be empty. Blocks.
Status CheckClientCertificate(const std::string& certificate_file, const std::string& key_file);

}  // namespace calve::catalog

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace calve::encryption {

/// What one file is encrypted with. A plain value, and a secret.
struct FileKey {
  /// Reads Iceberg's standard key metadata. A failure quotes none of it.
  static Result<FileKey> Parse(std::string_view key_metadata);

  std::string key;
  std::string aad_prefix;
  /// Of the file as it is stored.
  std::optional<int64_t> file_length;
};

/// For the `part` of a file, such as "a page", that fails authentication.
Status NotAuthentic(std::string_view part);
/// For a file that has a key, and is plain.
Status NotEncrypted();
/// For a file that is encrypted, and has no key.
Status HasNoKey();

}  // namespace calve::encryption

#pragma once

#include <string>
#include <unordered_map>

namespace calve::format {

// Plain values, with no secret in them.

/// One of a table's `encryption-keys`.
struct EncryptedKey {
  /// In Base64, as recorded.
  std::string metadata;
  /// The id of another of the table's keys, or else of one that a key service holds.
  std::string encrypted_by;
  /// Java authenticates it with all that this key encrypts.
  std::string timestamp;
};

/// By id.
using EncryptedKeys = std::unordered_map<std::string, EncryptedKey>;

/// What only a key service can turn into a key.
struct WrappedKey {
  /// The service's name for the key that wraps it.
  std::string key_id;
  std::string bytes;

  bool operator==(const WrappedKey& other) const = default;
};

}  // namespace calve::format

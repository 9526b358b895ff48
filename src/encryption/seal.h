#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace calve::encryption {

/// Encrypts the key metadata that tasks and shards carry, under a key that is derived from one
/// which the table's key service unwraps. A plain value, and a secret.
class Seal {
 public:
  /// One with no key, which withholds all that it is given.
  Seal() = default;
  static Result<Seal> Under(std::string_view unwrapped);

  static bool IsSealed(std::string_view key_metadata);
  static bool IsWithheld(std::string_view key_metadata);

  /// The same for the same input, so that a plan's JSON is too.
  std::string Close(std::string_view key_metadata) const;
  /// Nothing unless this seal closed it.
  std::optional<std::string> Open(std::string_view sealed) const;

 private:
  std::string cipher_key_;
  std::string nonce_key_;
};

}  // namespace calve::encryption

#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "encryption/file_key.h"
#include "encryption/seal.h"
#include "format/encrypted_key.h"
#include "format/table_metadata.h"

namespace calve::encryption {

/// Asks a key service, or remembers its answer. Blocks, and is thread-safe.
using Unwrap =
    std::function<Result<std::string>(const format::WrappedKey&, const std::stop_token&)>;

/// One execution's way from what a table or a task records to the keys of files. Thread-safe, and
/// no failure quotes a key.
class Keyring {
 public:
  /// With no key service: it knows only key metadata that is not sealed.
  Keyring() = default;
  /// `table` is null for a worker.
  Keyring(Unwrap unwrap, format::TableMetadataPtr table)
      : unwrap_(std::move(unwrap)), table_(std::move(table)) {}

  /// The key metadata of the manifest list of a snapshot with this `key-id`. Blocks.
  Result<std::string> OfList(const std::string& key_id, const std::stop_token& stop) const;
  /// What the key service must unwrap for that.
  Result<format::WrappedKey> RootOf(const std::string& key_id) const;

  /// Lets `OfFile` open what is sealed under this key, and gives that seal. Blocks.
  Result<Seal> Admit(const format::WrappedKey& root, const std::stop_token& stop);
  /// From a file's key metadata, sealed or not. Nothing for a plain file. Does not block.
  Result<std::optional<FileKey>> OfFile(const std::optional<std::string>& key_metadata) const;

 private:
  Result<const format::EncryptedKey*> Find(const std::string& key_id) const;
  /// Null where the key service wraps `key` itself.
  const format::EncryptedKey* ParentOf(const format::EncryptedKey& key) const;
  Result<std::string> Unwrapped(const format::WrappedKey& root, const std::stop_token& stop) const;

  const Unwrap unwrap_;
  const format::TableMetadataPtr table_;
  mutable std::mutex mutex_;
  std::vector<std::pair<format::WrappedKey, Seal>> seals_;
};

}  // namespace calve::encryption

#include "encryption/keyring.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "encryption/cipher.h"

namespace calve::encryption {
namespace {

Result<std::string> Decoded(const format::EncryptedKey& key, const std::string& key_id) {
  std::string bytes;
  if (absl::Base64Unescape(key.metadata, &bytes)) return bytes;
  return Status::Invalid("the key '", key_id, "' in the table's encryption-keys is not Base64");
}

}  // namespace

Result<const format::EncryptedKey*> Keyring::Find(const std::string& key_id) const {
  if (table_) {
    ARROW_RETURN_NOT_OK(table_->encryption_keys.status());
    const auto found = table_->encryption_keys->find(key_id);
    if (found != table_->encryption_keys->end()) return &found->second;
  }
  return Status::Invalid("the snapshot is encrypted with the key '", key_id,
                         "', which the table's encryption-keys lack");
}

const format::EncryptedKey* Keyring::ParentOf(const format::EncryptedKey& key) const {
  const auto found = table_->encryption_keys->find(key.encrypted_by);
  return found == table_->encryption_keys->end() ? nullptr : &found->second;
}

Result<format::WrappedKey> Keyring::RootOf(const std::string& key_id) const {
  ARROW_ASSIGN_OR_RAISE(const format::EncryptedKey* key, Find(key_id));
  const format::EncryptedKey* const parent = ParentOf(*key);
  format::WrappedKey root{(parent ? parent : key)->encrypted_by};
  ARROW_ASSIGN_OR_RAISE(root.bytes,
                        parent ? Decoded(*parent, key->encrypted_by) : Decoded(*key, key_id));
  if (root.key_id.empty()) {
    const auto named = table_->properties.find("encryption.key-id");
    if (named == table_->properties.end()) {
      return Status::Invalid("the table does not say what encrypts its key '", key_id, "'");
    }
    root.key_id = named->second;
  }
  return root;
}

Result<std::string> Keyring::Unwrapped(const format::WrappedKey& root,
                                       const std::stop_token& stop) const {
  if (!unwrap_) return Status::Invalid("there is no key service for the key '", root.key_id, "'");
  return unwrap_(root, stop);
}

Result<std::string> Keyring::OfList(const std::string& key_id, const std::stop_token& stop) const {
  ARROW_ASSIGN_OR_RAISE(const format::EncryptedKey* key, Find(key_id));
  ARROW_ASSIGN_OR_RAISE(const format::WrappedKey root, RootOf(key_id));
  ARROW_ASSIGN_OR_RAISE(std::string unwrapped, Unwrapped(root, stop));
  const format::EncryptedKey* const parent = ParentOf(*key);
  if (parent == nullptr) {
    if (FileKey::Parse(unwrapped).ok()) return unwrapped;
    return Status::Invalid("what the key '", root.key_id, "' unwraps is not the snapshot's key '",
                           key_id, "': the key service has another key under that id");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string block, Decoded(*key, key_id));
  std::string metadata(std::max<int64_t>(std::ssize(block) - kBlockOverhead, 0), '\0');
  if (DecryptBlock(unwrapped, parent->timestamp, AsBytes(block),
                   reinterpret_cast<uint8_t*>(metadata.data()))) {
    return metadata;
  }
  return Status::Invalid("what the key '", root.key_id,
                         "' unwraps does not decrypt the snapshot's key '", key_id,
                         "': the key service has another key under that id, or the table's "
                         "encryption-keys were altered");
}

Result<Seal> Keyring::Admit(const format::WrappedKey& root, const std::stop_token& stop) {
  if (const std::lock_guard lock(mutex_); true) {
    for (const auto& [known, seal] : seals_) {
      if (known == root) return seal;
    }
  }
  ARROW_ASSIGN_OR_RAISE(const std::string unwrapped, Unwrapped(root, stop));
  ARROW_ASSIGN_OR_RAISE(Seal seal, Seal::Under(unwrapped));
  const std::lock_guard lock(mutex_);
  return seals_.emplace_back(root, std::move(seal)).second;
}

Result<std::optional<FileKey>> Keyring::OfFile(
    const std::optional<std::string>& key_metadata) const {
  if (!key_metadata || key_metadata->empty()) return std::nullopt;
  if (!Seal::IsSealed(*key_metadata)) return FileKey::Parse(*key_metadata);
  const std::lock_guard lock(mutex_);
  if (seals_.empty() || Seal::IsWithheld(*key_metadata)) {
    return Status::Invalid(
        "the file is encrypted, and its task has no key for it, since the snapshot has no key-id "
        "to seal one under; scan the table itself");
  }
  for (const auto& [root, seal] : seals_) {
    if (const auto opened = seal.Open(*key_metadata)) return FileKey::Parse(*opened);
  }
  return Status::Invalid("what the key '", seals_.back().first.key_id,
                         "' unwraps does not decrypt this file's key in its task: the key service "
                         "has another key under that id, or the task was altered");
}

}  // namespace calve::encryption

#include "encryption/keyring.h"
#include "format/literal_text.h"
#include "harness.h"
#include "support/results.h"
#include "targets.h"

// The input is a table's metadata, whose key service gives back what it is given. Its property
// "key" is key metadata, in hex.
namespace calve::fuzz {
namespace {

void CheckSealing(encryption::Keyring& keys, const std::string& key_metadata) {
  const encryption::Seal seal = test::Ok(keys.Admit({"root", "a key"}, {}));
  const std::string sealed = seal.Close(key_metadata);
  Require(seal.Open(sealed) == key_metadata, "a seal opens what it has closed");
  Require(!seal.Open(sealed.substr(0, sealed.size() - 1)), "a seal opens nothing that is cut");
  const auto key = keys.OfFile(key_metadata).ValueOr(std::nullopt);
  if (!key || encryption::Seal::IsSealed(key_metadata)) return;
  const auto opened = test::Ok(keys.OfFile(sealed));
  Require(opened && opened->key == key->key && opened->aad_prefix == key->aad_prefix &&
              opened->file_length == key->file_length,
          "a key is the same once sealed");
}

}  // namespace

Status Keys(std::string_view input) {
  ARROW_ASSIGN_OR_RAISE(const auto table, format::ParseTableMetadata(input));
  const auto unwrap = [](const format::WrappedKey& wrapped, const std::stop_token&) {
    return Result<std::string>(wrapped.bytes);
  };
  encryption::Keyring keys(unwrap, table);
  Properties properties = table->properties;
  CheckSealing(keys, format::ParseHex(properties["key"]).value_or(properties["key"]));
  for (const format::Snapshot& snapshot : table->snapshots) {
    ARROW_ASSIGN_OR_RAISE(const std::string key, keys.OfList(snapshot.key_id.value_or(""), {}));
    CheckSealing(keys, key);
  }
  return Status::OK();
}

}  // namespace calve::fuzz

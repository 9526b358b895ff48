#include "encryption/file_key.h"

#include "encryption/cipher.h"

namespace calve::encryption {
namespace {

constexpr char kStandardVersion = 1;

// Each takes an Avro value from the front of `rest`, and gives nothing where there is none. No
// number here may be negative.

std::optional<int64_t> TakeCount(std::string_view& rest) {
  uint64_t zigzag = 0;
  for (int shift = 0; shift < 63 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    zigzag |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return zigzag % 2 == 0 ? std::optional<int64_t>(zigzag / 2) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::string> TakeBytes(std::string_view& rest) {
  const std::optional<int64_t> size = TakeCount(rest);
  if (!size || *size > std::ssize(rest)) return std::nullopt;
  std::string bytes(rest.substr(0, *size));
  rest.remove_prefix(*size);
  return bytes;
}

// A union of null and a value. False where it is malformed.
template <typename Value>
bool TakeOptional(std::string_view& rest, std::optional<Value> (*take)(std::string_view&),
                  std::optional<Value>& value) {
  const std::optional<int64_t> branch = TakeCount(rest);
  if (branch == 1) value = take(rest);
  return branch == 0 || value.has_value();
}

}  // namespace

Result<FileKey> FileKey::Parse(std::string_view key_metadata) {
  if (!key_metadata.starts_with(kStandardVersion)) {
    return Status::NotImplemented(
        "the file is encrypted by another scheme than Iceberg's standard one, which is not "
        "supported");
  }
  std::string_view rest = key_metadata.substr(1);
  std::optional<std::string> key = TakeBytes(rest);
  std::optional<std::string> prefix;
  std::optional<int64_t> length;
  // The record had no length at first, under the same version.
  if (!key || !IsKeySize(key->size()) || !TakeOptional(rest, TakeBytes, prefix) ||
      !(rest.empty() || TakeOptional(rest, TakeCount, length))) {
    return Status::Invalid("the key metadata of this encrypted file is damaged");
  }
  return FileKey{*std::move(key), prefix.value_or(""), length};
}

Status NotAuthentic(std::string_view part) {
  return Status::Invalid(part,
                         " fails authentication: the encrypted file was altered, or is not the one "
                         "that the table records");
}

Status NotEncrypted() {
  return Status::Invalid(
      "the table records a key for this file, but it is not encrypted: it was replaced or damaged");
}

Status HasNoKey() {
  return Status::Invalid("the file is encrypted, but the table records no key for it");
}

}  // namespace calve::encryption

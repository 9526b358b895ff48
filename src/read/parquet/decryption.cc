#include "read/parquet/decryption.h"

#include <arrow/buffer.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/bytes.h"
#include "encryption/cipher.h"
#include "read/parquet/thrift_reader.h"

namespace calve::read::parquet_format {
namespace {

using encryption::kBlockOverhead;
using encryption::NotAuthentic;
using Module = ChunkCipher::Module;

constexpr std::string_view kFooterName = "the Parquet footer";
// The type of the footer's module, which is all that follows the file's part of its AAD.
constexpr char kFooterModule = 0;
constexpr std::array kModuleNames = {"a page",         "a dictionary page", "a page header",
                                     "a page header",  "a column index",    "an offset index",
                                     "a Bloom filter", "a Bloom filter"};

struct Algorithm {
  // Ids in parquet.thrift.
  enum Kind : uint8_t { kNone, kGcm, kGcmWithCtr };

  int64_t kind = kNone;
  std::string_view aad_prefix;
  std::string_view file_id;
};

// Reads a struct, for its member `field`.
Algorithm FindAlgorithm(ThriftReader& reader, int64_t field) {
  enum : uint8_t { kPrefix = 1, kFileId };
  Algorithm algorithm;
  const auto read_text = [&](int64_t id, ThriftReader::Type type) {
    if (type != ThriftReader::kBinary || (id != kPrefix && id != kFileId)) return false;
    (id == kPrefix ? algorithm.aad_prefix : algorithm.file_id) = reader.Text();
    return true;
  };
  const auto read_choice = [&](int64_t id, ThriftReader::Type type) {
    if (type != ThriftReader::kStruct) return false;
    algorithm.kind = id;
    reader.Struct(read_text);
    return true;
  };
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    if (id != field || type != ThriftReader::kStruct) return false;
    reader.Struct(read_choice);
    return true;
  });
  return algorithm;
}

Result<FileCipher> CipherOf(const encryption::FileKey& key, const Algorithm& algorithm) {
  // Nothing authenticates the choice either, so it would let anyone alter any file's pages.
  if (algorithm.kind == Algorithm::kGcmWithCtr) {
    return Status::NotImplemented(
        "the file is encrypted with AES_GCM_CTR_V1, which does not authenticate its pages and is "
        "not supported");
  }
  const std::string_view prefix = key.aad_prefix.empty() ? algorithm.aad_prefix : key.aad_prefix;
  if (algorithm.kind != Algorithm::kGcm ||
      (!algorithm.aad_prefix.empty() && algorithm.aad_prefix != prefix)) {
    return NotAuthentic(kFooterName);
  }
  return FileCipher{key.key, std::string(prefix).append(algorithm.file_id)};
}

// The signature is the nonce and the tag that encrypting the footer gave.
bool IsSigned(const FileCipher& cipher, Bytes footer, Bytes signature) {
  if (std::ssize(signature) != kBlockOverhead) return false;
  const std::string aad = cipher.aad + kFooterModule;
  const auto nonce = LoadAs<encryption::Nonce>(signature.data());
  std::vector<uint8_t> ciphertext(footer.size());
  return encryption::Encrypt(cipher.key, nonce, aad, footer, ciphertext.data()).ok() &&
         encryption::Decrypt(cipher.key, nonce, aad, ciphertext,
                             LoadAs<encryption::Tag>(&signature[sizeof(nonce)]), ciphertext.data());
}

bool IsOneModule(Bytes stored) { return ChunkCipher::ModuleSize(stored) == std::ssize(stored); }

bool TakeModule(std::string_view key, std::string_view aad, Bytes& rest, GrowingBuffer& into) {
  const int64_t size = ChunkCipher::ModuleSize(rest);
  if (size > std::ssize(rest)) return false;
  const Bytes block = rest.first(size).subspan(ChunkCipher::kLengthSize);
  if (!encryption::DecryptBlock(key, aad, block, into.end())) return false;
  into.Advance(std::ssize(block) - kBlockOverhead);
  rest = rest.subspan(size);
  return true;
}

void AppendOrdinal(std::string& aad, int32_t ordinal) {
  aad += static_cast<char>(ordinal);
  aad += static_cast<char>(ordinal >> 8);
}

}  // namespace

Result<OpenedFooter> OpenFooter(const encryption::FileKey& key,
                                const std::shared_ptr<arrow::Buffer>& stored, bool is_encrypted) {
  // The algorithm's field in FileCryptoMetaData, and in a plain footer.
  constexpr int64_t kBeforeFooter = 1;
  constexpr int64_t kInFooter = 8;
  const Bytes all(stored->data(), stored->size());
  ThriftReader reader(all);
  const Algorithm algorithm = FindAlgorithm(reader, is_encrypted ? kBeforeFooter : kInFooter);
  if (!reader.ok()) return NotAuthentic(kFooterName);
  if (!is_encrypted && algorithm.kind == Algorithm::kNone) return encryption::NotEncrypted();
  OpenedFooter opened{stored};
  ARROW_ASSIGN_OR_RAISE(opened.cipher, CipherOf(key, algorithm));
  Bytes rest = reader.rest();
  if (!is_encrypted) {
    if (IsSigned(opened.cipher, all.first(all.size() - rest.size()), rest)) return opened;
    return NotAuthentic(kFooterName);
  }
  GrowingBuffer plain;
  ARROW_RETURN_NOT_OK(plain.Reserve(std::ssize(rest)));
  if (!IsOneModule(rest) || !TakeModule(key.key, opened.cipher.aad + kFooterModule, rest, plain)) {
    return NotAuthentic(kFooterName);
  }
  ARROW_ASSIGN_OR_RAISE(opened.plain, plain.Finish());
  return opened;
}

int64_t ChunkCipher::ModuleSize(Bytes start) {
  return kLengthSize + (std::ssize(start) < kLengthSize ? 0 : LoadAs<uint32_t>(start.data()));
}

Status ChunkCipher::Take(Module module, Bytes& rest, GrowingBuffer& into, int32_t page) const {
  std::string aad = file->aad + static_cast<char>(module);
  AppendOrdinal(aad, group);
  AppendOrdinal(aad, column);
  if (module == Module::kDataPage || module == Module::kDataHeader) AppendOrdinal(aad, page);
  ARROW_RETURN_NOT_OK(into.Reserve(std::min(ModuleSize(rest), std::ssize(rest))));
  if (TakeModule(file->key, aad, rest, into)) return Status::OK();
  return NotAuthentic(
      kModuleNames[static_cast<size_t>(module) - static_cast<size_t>(Module::kDataPage)]);
}

Result<PageHeader> ChunkCipher::ReadHeader(int32_t page, Bytes stored, int64_t bytes_left,
                                           GrowingBuffer& scratch) const {
  const int64_t size = ModuleSize(stored);
  scratch.SetSize(0);
  ARROW_RETURN_NOT_OK(Take(page == kDictionary ? Module::kDictionaryHeader : Module::kDataHeader,
                           stored, scratch, page));
  ARROW_ASSIGN_OR_RAISE(PageHeader header,
                        ParsePageHeader(Bytes(scratch.data(), scratch.size()), bytes_left - size));
  if (size > INT32_MAX || header.compressed_size > bytes_left - size)
    return Status::Invalid("a page header is damaged");
  header.header_size = static_cast<int32_t>(size);
  return header;
}

Result<Bytes> ChunkCipher::ReadPage(int32_t page, const PageHeader& header, Bytes stored,
                                    GrowingBuffer& into) const {
  const Module module = page == kDictionary ? Module::kDictionaryPage : Module::kDataPage;
  const int64_t levels_size = int64_t{header.repetition_size} + header.definition_size;
  into.SetSize(0);
  // Arrow encrypts all of a version 2 page. parquet-java leaves its levels in the clear, where only
  // the checksum in its header vouches for them.
  Bytes rest = stored;
  if (levels_size > 0 && IsOneModule(stored.subspan(levels_size))) {
    if (header.crc && *header.crc != libdeflate_crc32(0, stored.data(), stored.size()))
      return NotAuthentic("a page");
    ARROW_RETURN_NOT_OK(into.Reserve(std::ssize(stored)));
    ARROW_RETURN_NOT_OK(into.Append(stored.data(), levels_size));
    rest = stored.subspan(levels_size);
  }
  ARROW_RETURN_NOT_OK(Take(module, rest, into, page));
  if (!rest.empty() || into.size() < levels_size) return NotAuthentic("a page");
  return Bytes(into.data(), into.size());
}

}  // namespace calve::read::parquet_format

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "encryption/file_key.h"
#include "read/columns/growing_buffer.h"
#include "read/parquet/page_header.h"

// Parquet's modular encryption, as Iceberg uses it: AES_GCM_V1, with one key for a file. A module
// is a block behind its length.
namespace calve::read::parquet_format {

/// What the modules of one file are decrypted with. A plain value, and a secret.
struct FileCipher {
  std::string key;
  /// How the additional data of each module starts.
  std::string aad;
};

struct OpenedFooter {
  std::shared_ptr<arrow::Buffer> plain;
  FileCipher cipher;
};

/// Authenticates the footer of a file that has a key. It is either encrypted, or plain and signed.
Result<OpenedFooter> OpenFooter(const encryption::FileKey& key,
                                const std::shared_ptr<arrow::Buffer>& stored, bool is_encrypted);

/// Decrypts the modules of one column chunk, each of which is bound to its place. A view of `file`.
/// Thread-safe.
struct ChunkCipher {
  enum class Module : uint8_t {
    kDataPage = 2,
    kDictionaryPage,
    kDataHeader,
    kDictionaryHeader,
    kColumnIndex,
    kOffsetIndex,
    kBloomHeader,
    kBloomBitset,
  };
  /// Among a chunk's pages, where the data pages count from zero.
  static constexpr int32_t kDictionary = -1;
  static constexpr int64_t kLengthSize = 4;

  /// With its length, as the first `kLengthSize` bytes of `start` give it.
  static int64_t ModuleSize(Bytes start);

  /// Adds to `into` the module that `rest` starts with, and drops that from `rest`.
  Status Take(Module module, Bytes& rest, GrowingBuffer& into, int32_t page = 0) const;
  /// The header that starts `stored`, with the sizes that it and its page have in the file.
  /// `bytes_left` count from there. `scratch` is overwritten.
  Result<PageHeader> ReadHeader(int32_t page, Bytes stored, int64_t bytes_left,
                                GrowingBuffer& scratch) const;
  /// The page as it was before it was encrypted, in place of what `into` held.
  Result<Bytes> ReadPage(int32_t page, const PageHeader& header, Bytes stored,
                         GrowingBuffer& into) const;

  const FileCipher* file = nullptr;
  int32_t group = 0;
  int32_t column = 0;
  int32_t first_page = 0;
};

}  // namespace calve::read::parquet_format

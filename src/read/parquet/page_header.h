#pragma once

#include <parquet/types.h>

#include <cstdint>
#include <optional>

#include "base/status.h"
#include "read/parquet/rle_decoder.h"

namespace calve::read::parquet_format {

inline bool RefersToDictionary(int64_t encoding) {
  return encoding == parquet::Encoding::PLAIN_DICTIONARY ||
         encoding == parquet::Encoding::RLE_DICTIONARY;
}

/// A plain value. Sizes and counts are never negative.
struct PageHeader {
  enum class Kind : uint8_t { kData, kDataV2, kDictionary, kOther };

  Kind kind = Kind::kOther;
  int32_t header_size = 0;
  int32_t compressed_size = 0;
  int32_t uncompressed_size = 0;
  std::optional<uint32_t> crc;
  /// Nulls included.
  int32_t value_count = 0;
  /// Parquet's numbers for encodings.
  int32_t encoding = 0;
  int32_t definition_encoding = 0;
  int32_t repetition_encoding = 0;
  /// Only in a version 2 page.
  int32_t definition_size = 0;
  int32_t repetition_size = 0;
  bool is_compressed = true;

  bool is_data() const { return kind == Kind::kData || kind == Kind::kDataV2; }
};

/// Reads the header that starts `bytes`, and checks that its page follows in full, there or in the
/// `bytes_to_come`. libparquet's page reader can neither jump to a page nor say where one lies.
Result<PageHeader> ParsePageHeader(Bytes bytes, int64_t bytes_to_come = 0);

}  // namespace calve::read::parquet_format

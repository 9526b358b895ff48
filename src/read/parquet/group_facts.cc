#include "read/parquet/group_facts.h"

#include <parquet/types.h>

#include <algorithm>
#include <array>

#include "read/parquet/page_header.h"

namespace calve::read::parquet_format {
namespace {

using Codec = arrow::Compression;

// By Parquet's numbers. Its LZ4 is Hadoop's framing, and its LZ4_RAW is Arrow's LZ4.
constexpr std::array kCodecs = {Codec::UNCOMPRESSED, Codec::SNAPPY,     Codec::GZIP, Codec::LZO,
                                Codec::BROTLI,       Codec::LZ4_HADOOP, Codec::ZSTD, Codec::LZ4};

// The integer fields of one struct, by their ids in parquet.thrift.
class Numbers {
 public:
  // `on_other` is as for `ThriftReader::Struct`.
  template <typename OnOther>
  Numbers(ThriftReader& reader, const OnOther& on_other) {
    reader.Struct([&](int64_t id, ThriftReader::Type type) {
      if (type != ThriftReader::kI32 && type != ThriftReader::kI64) return on_other(id, type);
      if (id < 0 || id >= std::ssize(values_)) return false;
      values_[id] = type == ThriftReader::kI32 ? reader.Int32() : reader.Int64();
      present_ |= 1U << id;
      return true;
    });
  }

  // Zero for one that is absent.
  int64_t operator[](int id) const { return values_[id]; }
  bool Has(auto... ids) const { return ((present_ >> ids & 1U) && ...); }

 private:
  std::array<int64_t, 16> values_{};
  uint32_t present_ = 0;
};

int64_t ReadUnencodedSize(ThriftReader& reader) {
  constexpr int kUnencodedBytes = 1;
  return Numbers(reader, [](int64_t, ThriftReader::Type) { return false; })[kUnencodedBytes];
}

// Whether the counts of pages by their encodings have data pages, and only of indices.
bool CountsOnlyIndexPages(ThriftReader& reader) {
  enum : uint8_t { kPageType = 1, kEncoding, kCount };
  bool has_indices = false;
  bool has_values = false;
  reader.List([&](ThriftReader::Type) {
    const Numbers pages(reader, [](int64_t, ThriftReader::Type) { return false; });
    if (pages[kPageType] == parquet::PageType::DICTIONARY_PAGE) return;
    if (pages.Has(kCount) && pages[kCount] == 0) return;
    (RefersToDictionary(pages[kEncoding]) ? has_indices : has_values) = true;
  });
  return has_indices && !has_values;
}

bool ReadColumnMetadata(ThriftReader& reader, ChunkFacts& chunk) {
  enum : uint8_t {
    kEncodings = 2,
    kCodec = 4,
    kValues = 5,
    kInflatedSize = 6,
    kStoredSize = 7,
    kDataOffset = 9,
    kDictionaryOffset = 11,
    kStatistics = 12,
    kPageCounts = 13,
    kBloomOffset = 14,
    kBloomLength = 15,
    kSizeStatistics = 16,
  };
  bool shares_prefixes = false;
  bool lists_indices = false;
  // This may be only for the dictionary page itself, which is plain.
  bool lists_values = false;
  std::optional<bool> counts_only_indices;
  int64_t unencoded_size = 0;
  const Numbers numbers(reader, [&](int64_t id, ThriftReader::Type type) {
    if (id == kEncodings && type == ThriftReader::kList) {
      reader.List([&](ThriftReader::Type) {
        const int32_t encoding = reader.Int32();
        shares_prefixes |= encoding == parquet::Encoding::DELTA_BYTE_ARRAY;
        if (encoding == parquet::Encoding::RLE || encoding == parquet::Encoding::BIT_PACKED) return;
        (RefersToDictionary(encoding) ? lists_indices : lists_values) = true;
      });
    } else if (id == kPageCounts && type == ThriftReader::kList) {
      counts_only_indices = CountsOnlyIndexPages(reader);
    } else if (id == kStatistics && type == ThriftReader::kStruct) {
      chunk.statistics = reader.Encoded(type);
    } else if (id == kSizeStatistics && type == ThriftReader::kStruct) {
      unencoded_size = ReadUnencodedSize(reader);
    } else {
      return false;
    }
    return true;
  });
  const int64_t data = numbers[kDataOffset];
  const int64_t dictionary = numbers[kDictionaryOffset];
  const bool dictionary_is_first = dictionary > 0 && (dictionary < data || data <= 0);
  chunk.bytes = {dictionary_is_first ? dictionary : data, numbers[kStoredSize]};
  if (dictionary_is_first && data > 0)
    chunk.dictionary_size = std::min(data - dictionary, chunk.bytes.length);
  chunk.is_all_in_dictionary = counts_only_indices.value_or(lists_indices && !lists_values);
  chunk.value_count = numbers[kValues];
  // Values that share prefixes can be any number of times larger than their pages.
  chunk.unpacked_size = std::max(numbers[kInflatedSize], shares_prefixes ? unencoded_size : 0);
  chunk.bloom_filter = {numbers[kBloomOffset], numbers[kBloomLength]};
  if (const auto codec = static_cast<uint64_t>(numbers[kCodec]); codec < kCodecs.size()) {
    chunk.codec = kCodecs[codec];
  }
  return numbers.Has(kCodec, kValues, kInflatedSize, kStoredSize, kDataOffset);
}

std::optional<ChunkFacts> ReadChunk(ThriftReader& reader) {
  enum : uint8_t {
    kPath = 1,
    kMetadata = 3,
    kOffsetIndexOffset,
    kOffsetIndexLength,
    kColumnIndexOffset,
    kColumnIndexLength,
    kCrypto,
  };
  ChunkFacts chunk;
  bool is_whole = false;
  const Numbers numbers(reader, [&](int64_t id, ThriftReader::Type type) {
    if (id == kPath && type == ThriftReader::kBinary) {
      chunk.is_in_another_file = !reader.Text().empty();
    } else if (id == kMetadata && type == ThriftReader::kStruct) {
      is_whole = ReadColumnMetadata(reader, chunk);
    } else if (id == kCrypto && type == ThriftReader::kStruct) {
      reader.Struct([&](int64_t choice, ThriftReader::Type) {
        chunk.key = choice == 1 ? ChunkFacts::Key::kFooters : ChunkFacts::Key::kOwn;
        return false;
      });
    } else {
      return false;
    }
    return true;
  });
  if (chunk.key == ChunkFacts::Key::kOwn) return ChunkFacts{.bytes = {0, 0}, .key = chunk.key};
  chunk.offset_index = {numbers[kOffsetIndexOffset], numbers[kOffsetIndexLength]};
  chunk.column_index = {numbers[kColumnIndexOffset], numbers[kColumnIndexLength]};
  return is_whole ? std::optional(chunk) : std::nullopt;
}

}  // namespace

std::optional<GroupFacts> ReadGroupFacts(ThriftReader& reader) {
  enum : uint8_t { kChunks = 1, kRows = 3, kCompressedSize = 6 };
  GroupFacts group;
  bool is_whole = true;
  const Numbers numbers(reader, [&](int64_t id, ThriftReader::Type type) {
    if (id != kChunks || type != ThriftReader::kList) return false;
    group.chunks.clear();
    reader.List([&](ThriftReader::Type) {
      const std::optional<ChunkFacts> chunk = ReadChunk(reader);
      is_whole = is_whole && chunk;
      if (is_whole) group.chunks.push_back(*chunk);
    });
    return true;
  });
  if (!is_whole || !numbers.Has(kRows)) return std::nullopt;
  group.row_count = numbers[kRows];
  group.compressed_size = numbers[kCompressedSize];
  return group;
}

}  // namespace calve::read::parquet_format

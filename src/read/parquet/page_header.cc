#include "read/parquet/page_header.h"

#include <initializer_list>

#include "read/parquet/thrift_reader.h"

namespace calve::read::parquet_format {
namespace {

// Field ids in parquet.thrift.
enum HeaderField : uint8_t {
  kType = 1,
  kUncompressedSize = 2,
  kCompressedSize = 3,
  kCrc = 4,
  kDataHeader = 5,
  kDictionaryHeader = 7,
  kDataHeaderV2 = 8,
};
constexpr int kIsCompressedField = 7;

// Reads a struct whose fields 1, 2, ... are integers, into `targets`; a null target is passed over.
void ReadDetails(ThriftReader& reader, std::initializer_list<int32_t*> targets,
                 PageHeader& header) {
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    if (id == kIsCompressedField && type == ThriftReader::kFalse) header.is_compressed = false;
    const bool wanted = type == ThriftReader::kI32 && id >= 1 && id <= std::ssize(targets) &&
                        targets.begin()[id - 1];
    if (wanted) *targets.begin()[id - 1] = reader.Int32();
    return wanted;
  });
}

}  // namespace

Result<PageHeader> ParsePageHeader(Bytes bytes, int64_t bytes_to_come) {
  PageHeader header;
  int32_t declared_type = -1;
  int32_t described_type = 1;
  ThriftReader reader(bytes);
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    if (type == ThriftReader::kI32 && id >= kType && id <= kCrc) {
      const int32_t value = reader.Int32();
      if (id == kType) declared_type = value;
      if (id == kUncompressedSize) header.uncompressed_size = value;
      if (id == kCompressedSize) header.compressed_size = value;
      if (id == kCrc) header.crc = static_cast<uint32_t>(value);
    } else if (type == ThriftReader::kStruct && id == kDataHeader) {
      described_type = 0;
      header.kind = PageHeader::Kind::kData;
      ReadDetails(reader,
                  {&header.value_count, &header.encoding, &header.definition_encoding,
                   &header.repetition_encoding},
                  header);
    } else if (type == ThriftReader::kStruct && id == kDictionaryHeader) {
      described_type = 2;
      header.kind = PageHeader::Kind::kDictionary;
      ReadDetails(reader, {&header.value_count, &header.encoding}, header);
    } else if (type == ThriftReader::kStruct && id == kDataHeaderV2) {
      described_type = 3;
      header.kind = PageHeader::Kind::kDataV2;
      ReadDetails(reader,
                  {&header.value_count, nullptr, nullptr, &header.encoding, &header.definition_size,
                   &header.repetition_size},
                  header);
    } else {
      return false;
    }
    return true;
  });
  const int64_t levels_size = int64_t{header.definition_size} + header.repetition_size;
  if (!reader.ok() || declared_type != described_type || header.value_count < 0 ||
      header.definition_size < 0 || header.repetition_size < 0 ||
      levels_size > header.compressed_size || levels_size > header.uncompressed_size ||
      header.compressed_size > std::ssize(reader.rest()) + bytes_to_come) {
    return Status::Invalid("a page header is damaged");
  }
  header.header_size = static_cast<int32_t>(bytes.size() - reader.rest().size());
  return header;
}

}  // namespace calve::read::parquet_format

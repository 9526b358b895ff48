#include "read/parquet/page_header.h"

#include <initializer_list>

namespace calve::read::parquet_format {
namespace {

// Thrift's compact protocol, as far as page headers need it. A fault makes `ok` false for good.
class CompactReader {
 public:
  enum Type : uint8_t {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kI16,
    kI32,
    kI64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct,
  };

  explicit CompactReader(Bytes bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  size_t position() const { return position_; }

  int32_t Int32() {
    const auto zigzag = static_cast<uint32_t>(Varint());
    return static_cast<int32_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  // `on_field(id, type)` reads the field and returns true, or returns false to have it skipped.
  template <typename OnField>
  void Struct(const OnField& on_field, int depth = 0) {
    int64_t id = 0;
    for (uint8_t tag = Byte(); ok_ && tag != kStop; tag = Byte()) {
      id = tag >> 4 == 0 ? Int32() : id + (tag >> 4);
      const auto type = static_cast<Type>(tag & 0xF);
      if (!on_field(id, type)) Skip(type, depth);
    }
  }

 private:
  static constexpr int kMaxDepth = 16;

  static bool ReadNothing(int64_t /*id*/, Type /*type*/) { return false; }

  uint8_t Byte() {
    Advance(1);
    return ok_ ? bytes_[position_ - 1] : 0;
  }

  void Advance(uint64_t count) {
    ok_ = ok_ && count <= bytes_.size() - position_;
    if (ok_) position_ += count;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    ok_ = false;
    return 0;
  }

  // In a collection a boolean takes a byte; as a field it takes none.
  void SkipItem(int type, int depth) {
    Skip(type == kTrue || type == kFalse ? kByte : static_cast<Type>(type), depth);
  }

  void Skip(Type type, int depth) {
    if (depth > kMaxDepth || type == kStop || type > kStruct) {
      ok_ = false;
    } else if (type == kByte || type == kDouble) {
      Advance(type == kByte ? 1 : 8);
    } else if (type >= kI16 && type <= kI64) {
      Varint();
    } else if (type == kBinary) {
      Advance(Varint());
    } else if (type == kList || type == kSet) {
      const uint8_t tag = Byte();
      uint64_t count = tag >> 4 == 0xF ? Varint() : tag >> 4;
      for (; ok_ && count > 0; --count) SkipItem(tag & 0xF, depth + 1);
    } else if (type == kMap) {
      uint64_t count = Varint();
      for (const uint8_t types = count > 0 ? Byte() : 0; ok_ && count > 0; --count) {
        SkipItem(types >> 4, depth + 1);
        SkipItem(types & 0xF, depth + 1);
      }
    } else if (type == kStruct) {
      Struct(ReadNothing, depth + 1);
    }
  }

  Bytes bytes_;
  size_t position_ = 0;
  bool ok_ = true;
};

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
void ReadDetails(CompactReader& reader, std::initializer_list<int32_t*> targets,
                 PageHeader& header) {
  reader.Struct([&](int64_t id, CompactReader::Type type) {
    if (id == kIsCompressedField && type == CompactReader::kFalse) header.is_compressed = false;
    const bool wanted = type == CompactReader::kI32 && id >= 1 && id <= std::ssize(targets) &&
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
  CompactReader reader(bytes);
  reader.Struct([&](int64_t id, CompactReader::Type type) {
    if (type == CompactReader::kI32 && id >= kType && id <= kCrc) {
      const int32_t value = reader.Int32();
      if (id == kType) declared_type = value;
      if (id == kUncompressedSize) header.uncompressed_size = value;
      if (id == kCompressedSize) header.compressed_size = value;
      if (id == kCrc) header.crc = static_cast<uint32_t>(value);
    } else if (type == CompactReader::kStruct && id == kDataHeader) {
      described_type = 0;
      header.kind = PageHeader::Kind::kData;
      ReadDetails(reader,
                  {&header.value_count, &header.encoding, &header.definition_encoding,
                   &header.repetition_encoding},
                  header);
    } else if (type == CompactReader::kStruct && id == kDictionaryHeader) {
      described_type = 2;
      header.kind = PageHeader::Kind::kDictionary;
      ReadDetails(reader, {&header.value_count, &header.encoding}, header);
    } else if (type == CompactReader::kStruct && id == kDataHeaderV2) {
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
      header.compressed_size > std::ssize(bytes.subspan(reader.position())) + bytes_to_come) {
    return Status::Invalid("a page header is damaged");
  }
  header.header_size = static_cast<int32_t>(reader.position());
  return header;
}

}  // namespace calve::read::parquet_format

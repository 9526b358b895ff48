#pragma once

#include <cstdint>
#include <string_view>

#include "read/parquet/rle_decoder.h"

namespace calve::read::parquet_format {

/// Thrift's compact protocol, as far as footers and page headers need it. A view, which allocates
/// nothing. A fault makes `ok` false for good, and reads then give zero.
class ThriftReader {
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

  explicit ThriftReader(Bytes bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  /// What is not yet read.
  Bytes rest() const { return {at_, end_}; }

  int32_t Int32() {
    const auto zigzag = static_cast<uint32_t>(Varint());
    return static_cast<int32_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  int64_t Int64() {
    const uint64_t zigzag = Varint();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  std::string_view Text() {
    const Bytes bytes = Take(Varint());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  /// Only in a list: a field's boolean is in its type.
  bool Boolean() { return Byte() == kTrue; }

  /// `on_field(id, type)` reads the field and returns true, or returns false to have it skipped.
  template <typename OnField>
  void Struct(const OnField& on_field, int depth = 0) {
    int64_t id = 0;
    for (uint8_t tag = Byte(); tag != kStop; tag = Byte()) {
      id = tag >> 4 == 0 ? Int32() : id + (tag >> 4);
      const auto type = static_cast<Type>(tag & 0xF);
      if (!on_field(id, type)) Skip(type, depth);
    }
  }

  /// `on_item(type)` reads one item.
  template <typename OnItem>
  void List(const OnItem& on_item) {
    const uint8_t tag = Byte();
    for (uint64_t count = tag >> 4 == 0xF ? Varint() : tag >> 4; ok_ && count > 0; --count) {
      on_item(static_cast<Type>(tag & 0xF));
    }
  }

  /// Passes over a value, and gives it as it is encoded.
  Bytes Encoded(Type type) {
    const uint8_t* const start = at_;
    Skip(type, 0);
    return {start, at_};
  }

 private:
  void Fail() {
    ok_ = false;
    at_ = end_;
  }

  uint8_t Byte() {
    if (at_ != end_) [[likely]] {
      return *at_++;
    }
    Fail();
    return 0;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  Bytes Take(uint64_t count);
  void Skip(Type type, int depth);
  void SkipItem(int type, int depth);

  const uint8_t* at_;
  const uint8_t* end_;
  bool ok_ = true;
};

}  // namespace calve::read::parquet_format

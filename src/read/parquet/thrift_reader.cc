#include "read/parquet/thrift_reader.h"

namespace calve::read::parquet_format {

Bytes ThriftReader::Take(uint64_t count) {
  if (count > rest().size()) {
    Fail();
    return {};
  }
  at_ += count;
  return {at_ - count, at_};
}

// In a collection a boolean takes a byte; as a field it takes none.
void ThriftReader::SkipItem(int type, int depth) {
  Skip(type == kTrue || type == kFalse ? kByte : static_cast<Type>(type), depth);
}

void ThriftReader::Skip(Type type, int depth) {
  constexpr int kMaxDepth = 16;
  if (type >= kI16 && type <= kI64) {
    Varint();
  } else if (type == kBinary) {
    Text();
  } else if (depth > kMaxDepth || type == kStop || type > kStruct) {
    Fail();
  } else if (type == kByte || type == kDouble) {
    Take(type == kByte ? 1 : 8);
  } else if (type == kList || type == kSet) {
    List([&](Type item) { SkipItem(item, depth + 1); });
  } else if (type == kMap) {
    uint64_t count = Varint();
    for (const uint8_t types = count > 0 ? Byte() : 0; ok_ && count > 0; --count) {
      SkipItem(types >> 4, depth + 1);
      SkipItem(types & 0xF, depth + 1);
    }
  } else if (type == kStruct) {
    Struct([](int64_t /*id*/, Type /*type*/) { return false; }, depth + 1);
  }
}

}  // namespace calve::read::parquet_format

#include "read/parquet/to_plain.h"

#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace calve::read::parquet_format {
namespace {

// A page's declared count is believed only as far as its values really come.
constexpr int32_t kValuesAtOnce = 1024;

Status Damaged() {
  return Status::Invalid("a page's values cannot be decoded: the file is damaged");
}

Status Put(const void* bytes, int64_t size, GrowingBuffer& out) {
  if (out.size() + size > INT32_MAX) return Status::CapacityError("a page decodes to over 2 GiB");
  ARROW_RETURN_NOT_OK(out.Reserve(size));
  std::copy_n(static_cast<const uint8_t*>(bytes), size, out.end());
  out.Advance(size);
  return Status::OK();
}

template <typename Physical>
Status Rewrite(const parquet::ColumnDescriptor& leaf, parquet::Encoding::type encoding,
               Bytes encoded, int32_t count, GrowingBuffer& out) {
  using Value = typename Physical::c_type;
  const auto decoder = parquet::MakeTypedDecoder<Physical>(encoding, &leaf);
  decoder->SetData(count, encoded.data(), static_cast<int>(encoded.size()));
  std::array<Value, kValuesAtOnce> values;
  for (int32_t left = count; left > 0; left -= kValuesAtOnce) {
    const int32_t wanted = std::min(left, kValuesAtOnce);
    if (decoder->Decode(values.data(), wanted) != wanted) return Damaged();
    if constexpr (std::is_arithmetic_v<Value>) {
      ARROW_RETURN_NOT_OK(Put(values.data(), wanted * int64_t{sizeof(Value)}, out));
    } else {
      for (const Value& value : std::span(values.data(), wanted)) {
        if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
          ARROW_RETURN_NOT_OK(Put(&value.len, sizeof(value.len), out));
          ARROW_RETURN_NOT_OK(Put(value.ptr, value.len, out));
        } else {
          ARROW_RETURN_NOT_OK(Put(value.ptr, leaf.type_length(), out));
        }
      }
    }
  }
  return Status::OK();
}

auto RewriterFor(parquet::Type::type physical) -> decltype(&Rewrite<parquet::Int32Type>) {
  switch (physical) {
    case parquet::Type::BOOLEAN:
      return Rewrite<parquet::BooleanType>;
    case parquet::Type::INT32:
      return Rewrite<parquet::Int32Type>;
    case parquet::Type::INT64:
      return Rewrite<parquet::Int64Type>;
    case parquet::Type::FLOAT:
      return Rewrite<parquet::FloatType>;
    case parquet::Type::DOUBLE:
      return Rewrite<parquet::DoubleType>;
    case parquet::Type::BYTE_ARRAY:
      return Rewrite<parquet::ByteArrayType>;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return Rewrite<parquet::FLBAType>;
    default:
      return nullptr;
  }
}

}  // namespace

Result<Bytes> ToPlain(const parquet::ColumnDescriptor& leaf, int32_t encoding, Bytes encoded,
                      int32_t count, GrowingBuffer& out) {
  if (count == 0) return Bytes();
  const auto rewrite = RewriterFor(leaf.physical_type());
  if (!rewrite || encoding < 0 || encoding >= parquet::Encoding::UNDEFINED) {
    return Status::NotImplemented("Parquet encoding ", encoding, " is not supported");
  }
  out.SetSize(0);
  ARROW_RETURN_NOT_OK(
      rewrite(leaf, static_cast<parquet::Encoding::type>(encoding), encoded, count, out));
  return Bytes(out.data(), out.size());
}

}  // namespace calve::read::parquet_format

#include "read/parquet/to_plain.h"

#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>

#include "read/parquet/library_call.h"

namespace calve::read::parquet_format {
namespace {

// A page's declared count is believed only as far as its values really come.
constexpr int32_t kValuesAtOnce = 1024;
constexpr int64_t kBytesAtOnce = 16 << 20;

Status Damaged() {
  return Status::Invalid("a page's values cannot be decoded: the file is damaged");
}

template <typename Physical>
Status Rewrite(parquet::TypedDecoder<Physical>& decoder, int32_t fixed_width, int32_t count,
               GrowingBuffer& out) {
  using Value = typename Physical::c_type;
  std::array<Value, kValuesAtOnce> values;
  if (decoder.Decode(values.data(), count) != count) return Damaged();
  if constexpr (std::is_arithmetic_v<Value>) {
    return out.Append(values.data(), count * int64_t{sizeof(Value)});
  } else {
    for (const Value& value : std::span(values.data(), count)) {
      if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
        ARROW_RETURN_NOT_OK(out.Append(&value.len, sizeof(value.len)));
        ARROW_RETURN_NOT_OK(out.Append(value.ptr, value.len));
      } else {
        ARROW_RETURN_NOT_OK(out.Append(value.ptr, fixed_width));
      }
    }
    return Status::OK();
  }
}

template <typename Physical>
std::function<Status(int32_t, GrowingBuffer&)> StartRewriting(const parquet::ColumnDescriptor& leaf,
                                                              parquet::Encoding::type encoding,
                                                              Bytes encoded, int32_t count) {
  const std::shared_ptr decoder = parquet::MakeTypedDecoder<Physical>(encoding, &leaf);
  decoder->SetData(count, encoded.data(), static_cast<int>(encoded.size()));
  return [decoder, width = leaf.type_length()](int32_t wanted, GrowingBuffer& out) {
    return Rewrite<Physical>(*decoder, width, wanted, out);
  };
}

auto RewriterFor(parquet::Type::type physical) -> decltype(&StartRewriting<parquet::Int32Type>) {
  switch (physical) {
    case parquet::Type::BOOLEAN:
      return StartRewriting<parquet::BooleanType>;
    case parquet::Type::INT32:
      return StartRewriting<parquet::Int32Type>;
    case parquet::Type::INT64:
      return StartRewriting<parquet::Int64Type>;
    case parquet::Type::FLOAT:
      return StartRewriting<parquet::FloatType>;
    case parquet::Type::DOUBLE:
      return StartRewriting<parquet::DoubleType>;
    case parquet::Type::BYTE_ARRAY:
      return StartRewriting<parquet::ByteArrayType>;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return StartRewriting<parquet::FLBAType>;
    default:
      return nullptr;
  }
}

}  // namespace

Status PlainRewriter::Start(const parquet::ColumnDescriptor& leaf, int32_t encoding, Bytes encoded,
                            int32_t count) {
  left_ = 0;
  if (count == 0) return Status::OK();
  const auto start = RewriterFor(leaf.physical_type());
  if (!start || encoding < 0 || encoding >= parquet::Encoding::UNDEFINED) {
    return Status::NotImplemented("Parquet encoding ", encoding, " is not supported");
  }
  ARROW_RETURN_NOT_OK(WithLibparquet(Damaged, [&] {
    decode_ = start(leaf, static_cast<parquet::Encoding::type>(encoding), encoded, count);
    return Status::OK();
  }));
  left_ = count;
  // Where values share prefixes, each may be as long as the whole page.
  const int64_t longest = encoding == parquet::Encoding::DELTA_BYTE_ARRAY ? std::ssize(encoded) : 0;
  values_at_once_ =
      static_cast<int32_t>(std::clamp<int64_t>(kBytesAtOnce / (longest + 1), 1, kValuesAtOnce));
  return Status::OK();
}

Result<PlainRewriter::Piece> PlainRewriter::Next(int64_t bytes) {
  if (left_ == 0) return Damaged();
  plain_.SetSize(0);
  const int32_t left_before = left_;
  while (left_ > 0 && plain_.size() < bytes) {
    const int32_t count = std::min(left_, values_at_once_);
    ARROW_RETURN_NOT_OK(WithLibparquet(Damaged, [&] { return decode_(count, plain_); }));
    left_ -= count;
  }
  return Piece{{plain_.data(), static_cast<size_t>(plain_.size())}, left_before - left_};
}

}  // namespace calve::read::parquet_format

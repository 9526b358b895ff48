#include "read/parquet/value_decoder.h"

#include <algorithm>
#include <array>

#include "read/columns/vectorised.h"
#include "read/parquet/gather.h"

namespace calve::read::parquet_format {
namespace {

// Few enough that the indices stay in the first-level cache until they are gathered.
constexpr int64_t kIndicesAtOnce = 2048;
// With fewer than one in this many wanted, skipping to each is faster than unpacking all.
constexpr int64_t kSparseRatio = 32;

uint32_t Largest(std::span<const uint32_t> indices) {
  return Vectorised([=] {
    uint32_t largest = 0;
#pragma GCC unroll 4
    for (const uint32_t index : indices) largest = std::max(largest, index);
    return largest;
  });
}

}  // namespace

Status ValueDecoder::TooFewValues() {
  return Status::Invalid("a page has fewer values than it declares: the file is damaged");
}

Status ValueDecoder::CheckCount(int64_t count, int64_t slots, std::span<const uint8_t> present) {
  if (count == slots - std::ranges::count(present, 0)) return Status::OK();
  return Status::Invalid("a column's levels disagree with its values: the file is damaged");
}

void ValueDecoder::StartPlainPage(Bytes plain, int64_t count) {
  is_indexed_ = false;
  plain_ = plain;
  plain_bytes_per_value_ = std::ssize(plain) / std::max<int64_t>(count, 1);
}

Status ValueDecoder::StartIndexPage(Bytes indices) {
  is_indexed_ = true;
  // A page of nothing but nulls may leave out even the width.
  if (indices.empty()) {
    indices_ = {};
    return Status::OK();
  }
  if (indices[0] > RleDecoder::kMaxBitWidth) {
    return Status::Invalid("a page's dictionary indices are damaged");
  }
  indices_ = RleDecoder(indices.subspan(1), indices[0]);
  return Status::OK();
}

bool ValueDecoder::ReadIndices(const Selection& values, uint32_t* out) {
  if (values.count * kSparseRatio < values.total) {
    int64_t at = 0;
    for (int64_t i = 0; i < values.count; ++i) {
      if (!indices_.Skip(values[i] - at) || !indices_.Read(out + i, 1)) return false;
      at = values[i] + 1;
    }
    return indices_.Skip(values.total - at);
  }
  if (values.is_all()) return indices_.Read(out, values.total);
  // Picking in place is slower: each load may have to wait for the stores before it.
  std::array<uint32_t, kIndicesAtOnce> all;
  if (!indices_.Read(all.data(), values.total)) return false;
  Gather(reinterpret_cast<const uint8_t*>(all.data()), sizeof(uint32_t),
         {values.picks, static_cast<size_t>(values.count)}, values.base,
         reinterpret_cast<uint8_t*>(out));
  return true;
}

Status ValueDecoder::Append(Selection values) {
  if (!is_indexed_) return AppendPlain(values);
  if (values.count == 0) return indices_.Skip(values.total) ? Status::OK() : TooFewValues();
  std::array<uint32_t, kIndicesAtOnce> buffer;
  while (values.total > 0) {
    const Selection part = values.TakeFront(std::min(values.total, kIndicesAtOnce));
    if (!ReadIndices(part, buffer.data())) return TooFewValues();
    const std::span<const uint32_t> indices(buffer.data(), part.count);
    if (!indices.empty() && Largest(indices) >= dictionary_->size) {
      return Status::Invalid("a page refers past the end of its dictionary: the file is damaged");
    }
    ARROW_RETURN_NOT_OK(AppendEntries(indices));
  }
  return Status::OK();
}

}  // namespace calve::read::parquet_format

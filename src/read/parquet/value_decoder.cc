#include "read/parquet/value_decoder.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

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
  Pick(reinterpret_cast<const uint8_t*>(all.data()), sizeof(uint32_t), values,
       reinterpret_cast<uint8_t*>(out));
  return true;
}

Status ValueDecoder::Begin(int64_t slots) {
  slots_ = slots;
  keeps_indices_ =
      dictionary_->size > 0 && when_indices_ != KeepsIndices::kNever &&
      (when_indices_ == KeepsIndices::kAlways || dictionary_->size <= kMaxEntriesPerRow * slots);
  return keeps_indices_ ? kept_indices_.Reserve(slots * 4) : BeginValues(slots);
}

// The writer's dictionary filled up, so this batch cannot be one after all.
Status ValueDecoder::GiveUpIndices() {
  keeps_indices_ = false;
  ARROW_RETURN_NOT_OK(BeginValues(slots_));
  const auto count = static_cast<size_t>(kept_indices_.size() / 4);
  kept_indices_.SetSize(0);
  return count > 0 ? AppendEntries({kept_indices(), count}) : Status::OK();
}

Status ValueDecoder::Append(Selection values) {
  if (!is_indexed_ && keeps_indices_) ARROW_RETURN_NOT_OK(GiveUpIndices());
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
    ARROW_RETURN_NOT_OK(keeps_indices_ ? kept_indices_.Append(indices.data(), part.count * 4)
                                       : AppendEntries(indices));
  }
  return Status::OK();
}

Result<ArrayPtr> ValueDecoder::Entries(const ArrowTypePtr& type) {
  const std::scoped_lock lock(dictionary_->array_mutex);
  if (dictionary_->array) return dictionary_->array;
  std::vector<uint32_t> every(dictionary_->size);
  std::iota(every.begin(), every.end(), 0);
  ARROW_RETURN_NOT_OK(BeginValues(dictionary_->size));
  const int64_t most_in_batch = std::exchange(most_bytes_, INT64_MAX);
  ARROW_RETURN_NOT_OK(AppendEntries(every));
  most_bytes_ = most_in_batch;
  ARROW_ASSIGN_OR_RAISE(dictionary_->array, FinishValues(type, {dictionary_->size}, {}));
  return dictionary_->array;
}

Result<ArrayPtr> ValueDecoder::Finish(const ArrowTypePtr& type, const Validity& validity,
                                      std::span<const uint8_t> present) {
  if (!std::exchange(keeps_indices_, false)) return FinishValues(type, validity, present);
  int64_t left = kept_indices_.size() / 4;
  ARROW_RETURN_NOT_OK(CheckCount(left, validity.length, present));
  ARROW_RETURN_NOT_OK(kept_indices_.Reserve((validity.length - left) * 4));
  uint32_t* indices = kept_indices();
  for (auto slot = std::ssize(present) - 1; slot >= left; --slot) {
    indices[slot] = present[slot] != 0 ? indices[--left] : 0;
  }
  kept_indices_.SetSize(validity.length * 4);
  ARROW_ASSIGN_OR_RAISE(auto buffer, kept_indices_.Finish());
  ArrayPtr array = MakeLeaf(arrow::dictionary(arrow::int32(), type), validity, {std::move(buffer)});
  ARROW_ASSIGN_OR_RAISE(array->dictionary, Entries(type));
  return array;
}

}  // namespace calve::read::parquet_format

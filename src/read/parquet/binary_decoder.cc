#include <algorithm>
#include <bit>
#include <cstring>

#include "read/columns/growing_buffer.h"
#include "read/columns/vectorised.h"
#include "read/parquet/gather.h"
#include "read/parquet/value_decoder.h"

namespace calve::read::parquet_format {
namespace {

// A short value is copied as a block of constant size, which needs no call and no branch on its
// length. The next value overwrites the surplus, and both sides keep this much to spare.
constexpr int64_t kBlock = 64;
constexpr int64_t kMaxBytesReservedUnseen = 16 << 20;

using Entry = Dictionary::Entry;

// A `kCopy` of zero copies each value's own length.
template <size_t kCopy>
void CopyEntries(const uint8_t* dictionary, const Entry* entries, std::span<const uint32_t> indices,
                 uint8_t* data, int32_t* ends) {
  auto end = static_cast<size_t>(ends[-1]);
#pragma GCC unroll 4
  for (const uint32_t index : indices) {
    const Entry entry = entries[index];
    std::memcpy(data + end, dictionary + entry.offset, kCopy > 0 ? kCopy : entry.length);
    end += entry.length;
    *ends++ = static_cast<int32_t>(end);
  }
}

// Takes one plain value off the front of `[at, end)`. False where it is cut short.
bool NextValue(const uint8_t*& at, const uint8_t* end, uint32_t fixed_width, Bytes& value) {
  uint32_t length = fixed_width;
  if (fixed_width == Conversion::kVariable) {
    if (end - at < 4) return false;
    std::memcpy(&length, at, sizeof(length));
    at += sizeof(length);
  }
  if (end - at < length) return false;
  value = {at, length};
  at += length;
  return true;
}

class BinaryDecoder final : public ValueDecoder {
 public:
  explicit BinaryDecoder(const Conversion& conversion) : conversion_(conversion) {}

  Status SetDictionary(GrowingBuffer page, int32_t count) override {
    if (count > page.size()) return TooFewValues();
    dictionary_->values = std::move(page);
    ARROW_RETURN_NOT_OK(dictionary_->values.Reserve(kBlock));
    std::fill_n(dictionary_->values.end(), kBlock, 0);
    const Bytes plain(dictionary_->values.data(), dictionary_->values.size());
    dictionary_->entries.resize(count);
    const uint8_t* at = plain.data();
    for (Entry& entry : dictionary_->entries) {
      Bytes value;
      if (!NextValue(at, plain.data() + plain.size(), conversion_.stored_width, value)) {
        return TooFewValues();
      }
      entry = {static_cast<uint32_t>(value.data() - plain.data()),
               static_cast<uint32_t>(value.size())};
      dictionary_->widest = std::max<int64_t>(dictionary_->widest, entry.length);
    }
    dictionary_->size = count;
    dictionary_->mean_entry = std::ssize(plain) / std::max(count, 1);
    PackIfUniform();
    return Status::OK();
  }

  int64_t widest_entry() const override { return dictionary_->widest; }

 private:
  Status BeginValues(int64_t slots) override {
    expected_slots_ = slots;
    ARROW_RETURN_NOT_OK(ReserveOffsets(slots + 1));
    *offsets() = 0;
    count_ = 0;
    return Status::OK();
  }

  Result<ArrayPtr> FinishValues(const ArrowTypePtr& type, const Validity& validity,
                                std::span<const uint8_t> present) override {
    ARROW_RETURN_NOT_OK(CheckCount(count_, validity.length, present));
    ARROW_RETURN_NOT_OK(ReserveOffsets(validity.length - count_));
    int32_t* ends = offsets();
    for (int64_t slot = std::ssize(present), left = count_; slot > left; --slot) {
      ends[slot] = ends[left];
      left -= present[slot - 1];
    }
    count_ = validity.length;
    if (conversion_.output_width != Conversion::kVariable) return ToFixed(type, validity, present);
    offsets_.SetSize((count_ + 1) * 4);
    ARROW_ASSIGN_OR_RAISE(auto offset_buffer, offsets_.Finish());
    ARROW_ASSIGN_OR_RAISE(auto data_buffer, data_.Finish());
    return MakeLeaf(type, validity, {std::move(offset_buffer), std::move(data_buffer)});
  }

  int32_t* offsets() { return reinterpret_cast<int32_t*>(offsets_.data()); }

  // Flags and codes are all of one short length, and can then be gathered as numbers are.
  void PackIfUniform() {
    const auto is_widest = [&](const Entry& entry) { return entry.length == dictionary_->widest; };
    dictionary_->is_uniform = dictionary_->widest <= 16 &&
                              std::has_single_bit(static_cast<uint64_t>(dictionary_->widest)) &&
                              std::ranges::all_of(dictionary_->entries, is_widest);
    if (!dictionary_->is_uniform) return;
    uint32_t offset = 0;
    for (Entry& entry : dictionary_->entries) {
      std::memmove(dictionary_->values.data() + offset, dictionary_->values.data() + entry.offset,
                   entry.length);
      entry.offset = offset;
      offset += entry.length;
    }
  }

  void CopyUniformEntries(std::span<const uint32_t> indices, int32_t* ends) {
    const auto width = static_cast<int32_t>(dictionary_->widest);
    const int32_t start = ends[-1];
    Gather(dictionary_->values.data(), width, indices, data_.data() + start);
    Vectorised([=] {
      int32_t end = start;
      for (size_t i = 0; i < indices.size(); ++i) ends[i] = end += width;
    });
  }

  Status ReserveOffsets(int64_t more) {
    if (offsets_.data()) offsets_.SetSize((count_ + 1) * 4);
    return offsets_.Reserve(more * 4);
  }

  // Where it must grow, it grows by what the rest of the batch is likely to need.
  Status ReserveData(int64_t bytes, int64_t mean_value) {
    if (data_.size() + bytes > std::min(most_bytes_, INT32_MAX - kBlock)) return ColumnTooLarge();
    if (bytes + kBlock <= data_.room()) return Status::OK();
    const int64_t likely = std::min(std::max<int64_t>(expected_slots_ - count_, 0) * mean_value,
                                    kMaxBytesReservedUnseen);
    return data_.Reserve(std::min<int64_t>(std::max(bytes, likely) + kBlock, INT32_MAX));
  }

  Status AppendPlain(const Selection& wanted) override {
    const Selection values = wanted;
    ARROW_RETURN_NOT_OK(ReserveOffsets(values.count));
    const uint32_t fixed_width = conversion_.stored_width;
    const uint8_t* at = plain_.data();
    const uint8_t* const end = at + plain_.size();
    // Locals, since a store through a byte pointer would make the compiler reload any member.
    int32_t* const ends = values.count > 0 ? offsets() + count_ + 1 : nullptr;
    uint8_t* data = data_.data();
    int64_t size = data_.size();
    int64_t limit = std::min<int64_t>(size + data_.room(), INT32_MAX) - kBlock;
    Bytes value;
    int64_t consumed = 0;
    for (int64_t i = 0; i < values.count; ++i) {
      for (const int64_t index = values[i]; consumed <= index; ++consumed) {
        if (!NextValue(at, end, fixed_width, value)) return TooFewValues();
      }
      if (size + std::ssize(value) > limit) [[unlikely]] {
        data_.SetSize(size);
        ARROW_RETURN_NOT_OK(ReserveData(std::ssize(value), plain_bytes_per_value_));
        data = data_.data();
        limit = std::min<int64_t>(size + data_.room(), INT32_MAX) - kBlock;
      }
      if (value.size() <= kBlock && end - value.data() >= kBlock) [[likely]] {
        std::memcpy(data + size, value.data(), kBlock);
      } else {
        std::memcpy(data + size, value.data(), value.size());
      }
      size += std::ssize(value);
      ends[i] = static_cast<int32_t>(size);
    }
    for (; consumed < values.total; ++consumed) {
      if (!NextValue(at, end, fixed_width, value)) return TooFewValues();
    }
    data_.SetSize(size);
    count_ += values.count;
    plain_ = {at, end};
    return Status::OK();
  }

  Status AppendEntries(std::span<const uint32_t> indices) override {
    const int64_t widest = dictionary_->widest;
    int64_t bytes = std::ssize(indices) * widest;
    if (widest > kBlock) {
      bytes = 0;
      for (const uint32_t index : indices) bytes += dictionary_->entries[index].length;
    }
    ARROW_RETURN_NOT_OK(ReserveData(bytes, std::min(dictionary_->mean_entry, widest)));
    ARROW_RETURN_NOT_OK(ReserveOffsets(std::ssize(indices)));
    const auto copy = widest <= 8        ? CopyEntries<8>
                      : widest <= 16     ? CopyEntries<16>
                      : widest <= 32     ? CopyEntries<32>
                      : widest <= kBlock ? CopyEntries<kBlock>
                                         : CopyEntries<0>;
    int32_t* const ends = offsets() + count_ + 1;
    if (dictionary_->is_uniform) {
      CopyUniformEntries(indices, ends);
    } else {
      copy(dictionary_->values.data(), dictionary_->entries.data(), indices, data_.data(), ends);
    }
    count_ += std::ssize(indices);
    data_.SetSize(offsets()[count_]);
    return Status::OK();
  }

  // For decimals and fixed values that the writer stored with lengths, or that are very wide.
  Result<ArrayPtr> ToFixed(const ArrowTypePtr& type, const Validity& validity,
                           std::span<const uint8_t> present) {
    const int64_t width = conversion_.output_width;
    ARROW_ASSIGN_OR_RAISE(auto values, AllocateBlanks(count_, width));
    const int32_t* ends = offsets();
    for (int64_t slot = 0; slot < count_; ++slot) {
      if (!present.empty() && present[slot] == 0) continue;
      const std::string_view value(reinterpret_cast<const char*>(data_.data()) + ends[slot],
                                   ends[slot + 1] - ends[slot]);
      ARROW_RETURN_NOT_OK(conversion_.ApplyToOne(value, values->mutable_data() + slot * width));
    }
    offsets_ = {};
    data_ = {};
    return MakeLeaf(type, validity, {std::move(values)});
  }

  const Conversion conversion_;

  int64_t expected_slots_ = 0;
  int64_t count_ = 0;
  GrowingBuffer offsets_;
  GrowingBuffer data_;
};

}  // namespace

std::unique_ptr<ValueDecoder> MakeBinaryDecoder(const Conversion& conversion) {
  return std::make_unique<BinaryDecoder>(conversion);
}

}  // namespace calve::read::parquet_format

#include <cstring>
#include <type_traits>

#include "read/columns/growing_buffer.h"
#include "read/parquet/gather.h"
#include "read/parquet/value_decoder.h"

namespace calve::read::parquet_format {
namespace {

// A dictionary is converted once, so that a batch is a plain gather. But past this size, cache
// misses cost more than converting each value does.
constexpr int64_t kLargestWidenedDictionary = 32 << 10;

// Calls `body` with the width as a constant where it is a common one, so that copies are inlined.
template <typename Body>
void WithWidth(size_t width, const Body& body) {
  if (width == 4) return body(std::integral_constant<size_t, 4>());
  if (width == 8) return body(std::integral_constant<size_t, 8>());
  if (width == 16) return body(std::integral_constant<size_t, 16>());
  body(width);
}

// Moves the first `count` values to the slots that are present, from the back so that none is lost.
void Spread(uint8_t* values, size_t value_width, int64_t count, std::span<const uint8_t> present) {
  WithWidth(value_width, [=](auto width) {
    int64_t left = count;
    for (auto slot = std::ssize(present) - 1; slot >= left; --slot) {
      if (present[slot] != 0) {
        std::memcpy(values + slot * width, values + --left * width, width);
      } else {
        std::memset(values + slot * width, 0, width);
      }
    }
  });
}

class FixedDecoder final : public ValueDecoder {
 public:
  explicit FixedDecoder(const Conversion& conversion)
      : conversion_(conversion), width_(conversion.output_width) {}

  Status SetDictionary(GrowingBuffer plain, int32_t count) override {
    if (int64_t{count} * conversion_.stored_width > plain.size()) return TooFewValues();
    dictionary_->size = count;
    const bool would_swell =
        width_ > conversion_.stored_width && count * width_ > kLargestWidenedDictionary;
    dictionary_->is_converted = conversion_.convert && !would_swell;
    if (!dictionary_->is_converted) {
      dictionary_->values = std::move(plain);
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(dictionary_->values.Reserve(count * width_));
    return conversion_.Apply(plain.data(), count, dictionary_->values.data());
  }

  int64_t widest_entry() const override { return width_; }

 private:
  Status BeginValues(int64_t slots) override { return values_.Reserve(slots * width_); }

  Result<ArrayPtr> FinishValues(const ArrowTypePtr& type, const Validity& validity,
                                std::span<const uint8_t> present) override {
    const int64_t count = values_.size() / width_;
    ARROW_RETURN_NOT_OK(CheckCount(count, validity.length, present));
    ARROW_RETURN_NOT_OK(values_.Reserve((validity.length - count) * width_));
    Spread(values_.data(), width_, count, present);
    values_.SetSize(validity.length * width_);
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> values, values_.Finish());
    if (type->id() == arrow::Type::BOOL) {
      ARROW_ASSIGN_OR_RAISE(values, PackBits(Bytes(values->data(), validity.length)));
    }
    return MakeLeaf(type, validity, {std::move(values)});
  }

  Status AppendPlain(const Selection& values) override {
    const int64_t stored_width = conversion_.stored_width;
    if (values.total * stored_width > std::ssize(plain_)) return TooFewValues();
    const uint8_t* stored = plain_.data();
    plain_ = plain_.subspan(values.total * stored_width);
    if (values.count == 0) return Status::OK();

    ARROW_ASSIGN_OR_RAISE(uint8_t* const out, Extend(values.count));
    if (values.is_all()) return conversion_.Apply(stored, values.count, out);
    return GatherStored(stored, {values.picks, static_cast<size_t>(values.count)}, values.base,
                        out);
  }

  Status AppendEntries(std::span<const uint32_t> indices) override {
    ARROW_ASSIGN_OR_RAISE(uint8_t* const out, Extend(std::ssize(indices)));
    if (!dictionary_->is_converted)
      return GatherStored(dictionary_->values.data(), indices, 0, out);
    Gather(dictionary_->values.data(), width_, indices, 0, out);
    return Status::OK();
  }

  // Gives the place of `count` more values.
  Result<uint8_t*> Extend(int64_t count) {
    ARROW_RETURN_NOT_OK(values_.Reserve(count * width_));
    values_.Advance(count * width_);
    return values_.end() - count * width_;
  }

  Status GatherStored(const uint8_t* stored, std::span<const uint32_t> indices, uint32_t base,
                      uint8_t* out) {
    if (!conversion_.convert) {
      Gather(stored, width_, indices, base, out);
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(picked_.Reserve(std::ssize(indices) * conversion_.stored_width));
    Gather(stored, conversion_.stored_width, indices, base, picked_.data());
    return conversion_.Apply(picked_.data(), std::ssize(indices), out);
  }

  const Conversion conversion_;
  const int64_t width_;
  GrowingBuffer picked_;
  GrowingBuffer values_;
};

}  // namespace

std::unique_ptr<ValueDecoder> MakeFixedDecoder(const Conversion& conversion) {
  return std::make_unique<FixedDecoder>(conversion);
}

}  // namespace calve::read::parquet_format

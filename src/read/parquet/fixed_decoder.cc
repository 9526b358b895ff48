#include <array>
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
    // Nulls fall where no branch could foresee them, so each slot is a copy from one of two places.
    static constexpr std::array<uint8_t, kWidestFixed> kBlank{};
    int64_t left = count;
    for (auto slot = std::ssize(present) - 1; slot >= left; --slot) {
      left -= present[slot];
      const std::array from = {kBlank.data(), static_cast<const uint8_t*>(values + left * width)};
      std::memcpy(values + slot * width, from[present[slot]], width);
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
    return Converted(values.count, out,
                     [&](uint8_t* to) { Pick(stored, stored_width, values, to); });
  }

  Status AppendEntries(std::span<const uint32_t> indices) override {
    ARROW_ASSIGN_OR_RAISE(uint8_t* const out, Extend(std::ssize(indices)));
    const uint8_t* const entries = dictionary_->values.data();
    if (!dictionary_->is_converted) {
      return Converted(std::ssize(indices), out, [&](uint8_t* to) {
        Gather(entries, conversion_.stored_width, indices, to);
      });
    }
    Gather(entries, width_, indices, out);
    return Status::OK();
  }

  // Gives the place of `count` more values.
  Result<uint8_t*> Extend(int64_t count) {
    ARROW_RETURN_NOT_OK(values_.Reserve(count * width_));
    values_.Advance(count * width_);
    return values_.end() - count * width_;
  }

  // `collect` writes `count` values as they are stored.
  template <typename Collect>
  Status Converted(int64_t count, uint8_t* out, const Collect& collect) {
    if (!conversion_.convert) {
      collect(out);
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(picked_.Reserve(count * conversion_.stored_width));
    collect(picked_.data());
    return conversion_.Apply(picked_.data(), count, out);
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

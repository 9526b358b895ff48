#include <cstring>
#include <type_traits>

#include "read/columns/growing_buffer.h"
#include "read/parquet/gather.h"
#include "read/parquet/value_decoder.h"

namespace calve::read::parquet_format {
namespace {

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

  Status SetDictionary(Bytes plain, int32_t count) override {
    if (int64_t{count} * conversion_.stored_width > std::ssize(plain)) return TooFewValues();
    ARROW_RETURN_NOT_OK(dictionary_.Reserve(count * width_));
    dictionary_size_ = count;
    return conversion_.Apply(plain.data(), count, dictionary_.data());
  }

  Status Begin(int64_t slots) override { return values_.Reserve(slots * width_); }

  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity,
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

  int64_t widest_entry() const override { return width_; }

 private:
  Status AppendPlain(const Selection& values) override {
    const int64_t stored_width = conversion_.stored_width;
    if (values.total * stored_width > std::ssize(plain_)) return TooFewValues();
    const uint8_t* stored = plain_.data();
    plain_ = plain_.subspan(values.total * stored_width);
    if (values.count == 0) return Status::OK();

    ARROW_RETURN_NOT_OK(values_.Reserve(values.count * width_));
    uint8_t* out = values_.end();
    values_.Advance(values.count * width_);
    if (values.is_all()) return conversion_.Apply(stored, values.count, out);
    const std::span<const uint32_t> picks(values.picks, values.count);
    if (!conversion_.convert) {
      Gather(stored, stored_width, picks, values.base, out);
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(picked_.Reserve(values.count * stored_width));
    Gather(stored, stored_width, picks, values.base, picked_.data());
    return conversion_.Apply(picked_.data(), values.count, out);
  }

  Status AppendEntries(std::span<const uint32_t> indices) override {
    const int64_t size = std::ssize(indices) * width_;
    ARROW_RETURN_NOT_OK(values_.Reserve(size));
    Gather(dictionary_.data(), width_, indices, 0, values_.end());
    values_.Advance(size);
    return Status::OK();
  }

  const Conversion conversion_;
  const int64_t width_;
  GrowingBuffer dictionary_;
  GrowingBuffer picked_;
  GrowingBuffer values_;
};

}  // namespace

std::unique_ptr<ValueDecoder> MakeFixedDecoder(const Conversion& conversion) {
  return std::make_unique<FixedDecoder>(conversion);
}

}  // namespace calve::read::parquet_format

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "read/columns/arrays.h"
#include "read/columns/column_plan.h"
#include "read/columns/growing_buffer.h"
#include "read/parquet/conversion.h"
#include "read/parquet/dictionary.h"
#include "read/parquet/rle_decoder.h"

namespace calve::read::parquet_format {

/// Turns the plain or dictionary-encoded values of one chunk's pages into Arrow arrays, with the
/// nulls left out until `Finish`. Page bytes must last until the next page starts. Not thread-safe.
class ValueDecoder {
 public:
  virtual ~ValueDecoder() = default;

  virtual Status SetDictionary(GrowingBuffer plain, int32_t count) = 0;
  const std::shared_ptr<Dictionary>& dictionary() const { return dictionary_; }
  /// In place of `SetDictionary`, that of a like decoder.
  void ShareDictionary(std::shared_ptr<Dictionary> other) { dictionary_ = std::move(other); }
  /// The dictionary's entries as an array. Not between `Begin` and `Finish`.
  Result<ArrayPtr> Entries(const ArrowTypePtr& type);
  void KeepIndices(KeepsIndices when) { when_indices_ = when; }
  /// `count` may include nulls. Booleans come as one byte each.
  void StartPlainPage(Bytes plain, int64_t count);
  Status StartIndexPage(Bytes indices);

  /// Begins an array that will have about this many slots.
  Status Begin(int64_t slots);
  /// Consumes `values.total` of the page's values, and keeps the wanted ones.
  Status Append(Selection values);
  /// `present` has a byte for each slot, one where a value was appended and else zero; it is empty
  /// where all were. A slot without a value is blank, whether or not `validity` calls it null.
  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity,
                          std::span<const uint8_t> present);

  /// The most bytes that one index can turn into.
  virtual int64_t widest_entry() const = 0;
  /// Values of variable length that pass this in one array give a capacity error.
  void LimitBytes(int64_t bytes) { most_bytes_ = bytes; }

 protected:
  static Status TooFewValues();
  /// Checks that `present` has room for exactly `count` values.
  static Status CheckCount(int64_t count, int64_t slots, std::span<const uint8_t> present);

  /// As `Begin` and `Finish`, for an array that is no dictionary.
  virtual Status BeginValues(int64_t slots) = 0;
  virtual Result<ArrayPtr> FinishValues(const ArrowTypePtr& type, const Validity& validity,
                                        std::span<const uint8_t> present) = 0;
  /// Consumes from the front of `plain_`.
  virtual Status AppendPlain(const Selection& values) = 0;
  /// Each index is below the dictionary's size.
  virtual Status AppendEntries(std::span<const uint32_t> indices) = 0;

  Bytes plain_;
  int64_t plain_bytes_per_value_ = 0;
  std::shared_ptr<Dictionary> dictionary_ = std::make_shared<Dictionary>();
  int64_t most_bytes_ = INT64_MAX;

 private:
  bool ReadIndices(const Selection& values, uint32_t* out);
  uint32_t* kept_indices() { return reinterpret_cast<uint32_t*>(kept_indices_.data()); }
  Status GiveUpIndices();

  bool is_indexed_ = false;
  RleDecoder indices_;
  KeepsIndices when_indices_ = KeepsIndices::kNever;
  bool keeps_indices_ = false;
  int64_t slots_ = 0;
  GrowingBuffer kept_indices_;
};

/// The decoder of fixed widths fills each null's place, which the other leaves untouched.
inline constexpr int kWidestFixed = 4 << 10;
/// For a conversion whose stored and output widths are both fixed, and within that.
std::unique_ptr<ValueDecoder> MakeFixedDecoder(const Conversion& conversion);
/// For any conversion.
std::unique_ptr<ValueDecoder> MakeBinaryDecoder(const Conversion& conversion);

}  // namespace calve::read::parquet_format

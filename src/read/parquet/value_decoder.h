#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "read/columns/arrays.h"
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
  /// `count` may include nulls. Booleans come as one byte each.
  void StartPlainPage(Bytes plain, int64_t count);
  Status StartIndexPage(Bytes indices);

  /// Begins an array that will have about this many slots.
  virtual Status Begin(int64_t slots) = 0;
  /// Consumes `values.total` of the page's values, and keeps the wanted ones.
  Status Append(Selection values);
  /// `present` has a byte for each slot, zero where no value was appended; it is empty where all
  /// were. A slot without a value is blank, whether or not `validity` calls it null.
  virtual Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity,
                                  std::span<const uint8_t> present) = 0;

  /// The most bytes that one index can turn into.
  virtual int64_t widest_entry() const = 0;
  /// Values of variable length that pass this in one array give a capacity error.
  void LimitBytes(int64_t bytes) { most_bytes_ = bytes; }

 protected:
  static Status TooFewValues();
  /// Checks that `present` has room for exactly `count` values.
  static Status CheckCount(int64_t count, int64_t slots, std::span<const uint8_t> present);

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

  bool is_indexed_ = false;
  RleDecoder indices_;
};

/// For a conversion whose stored and output widths are both fixed.
std::unique_ptr<ValueDecoder> MakeFixedDecoder(const Conversion& conversion);
/// For any conversion. With `may_be_dictionary`, a batch that comes wholly from the
/// chunk's dictionary may keep its indices.
std::unique_ptr<ValueDecoder> MakeBinaryDecoder(const Conversion& conversion,
                                                bool may_be_dictionary);

}  // namespace calve::read::parquet_format

#include "read/deletes/key_rows.h"

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace calve::read {
namespace {

constexpr uint64_t kHashOfNull = 0x5851F42D4C957F2D;
constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
// All ones are a NaN at either width.
constexpr std::string_view kOneNan = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";

// Each step can be undone, so no two words give the same hash.
uint64_t Scramble(uint64_t word) {
  word = (word ^ word >> 32) * kOddMultiplier;
  word = (word ^ word >> 29) * kHashOfNull;
  return word ^ word >> 32;
}

uint64_t MixHash(uint64_t hash, uint64_t value) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{hash ^ value ^ kHashOfNull >> 1} * kOddMultiplier;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

KeyRows::Part::Part(const arrow::ArrayData& array)
    : array_(array),
      type_(array.type->id()),
      validity_(array.MayHaveNulls() ? array.buffers[0]->data() : nullptr),
      width_(type_ == arrow::Type::BOOL ? 1 : std::max(array.type->byte_width(), 0)) {}

inline std::optional<std::string_view> KeyRows::Part::At(int64_t row) const {
  if (IsNull(row)) return std::nullopt;
  if (is_text()) {
    const int32_t* offsets = array_.GetValues<int32_t>(1) + row;
    return std::string_view(array_.GetValues<char>(2, offsets[0]), offsets[1] - offsets[0]);
  }
  if (type_ == arrow::Type::BOOL) {
    return arrow::bit_util::GetBit(array_.buffers[1]->data(), array_.offset + row) ? "t" : "f";
  }
  if ((type_ == arrow::Type::FLOAT && std::isnan(array_.GetValues<float>(1)[row])) ||
      (type_ == arrow::Type::DOUBLE && std::isnan(array_.GetValues<double>(1)[row]))) {
    return kOneNan.substr(0, width_);
  }
  if (width_ == 0) return "";
  return std::string_view(array_.GetValues<char>(1, (array_.offset + row) * width_), width_);
}

template <typename Fold>
void KeyRows::Part::FoldInto(std::span<uint64_t> words, uint64_t for_null, const Fold& fold) const {
  const auto fold_all = [&](const auto& value_at) {
    for (int64_t row = 0; row < std::ssize(words); ++row) {
      words[row] = fold(words[row], value_at(row));
    }
  };
  const bool is_plain = !may_be_null() && type_ != arrow::Type::FLOAT &&
                        type_ != arrow::Type::DOUBLE && type_ != arrow::Type::FIXED_SIZE_BINARY;
  if (is_plain && width_ == 4) {
    fold_all([values = array_.GetValues<uint32_t>(1)](int64_t row) { return values[row]; });
  } else if (is_plain && width_ == 8) {
    fold_all([values = array_.GetValues<uint64_t>(1)](int64_t row) { return values[row]; });
  } else {
    fold_all([&](int64_t row) -> uint64_t {
      const std::optional<std::string_view> bytes = At(row);
      if (!bytes) return for_null;
      if (is_text() || width_ > 8) return ankerl::unordered_dense::hash<std::string_view>()(*bytes);
      uint64_t value = 0;
      bytes->copy(reinterpret_cast<char*>(&value), sizeof(value));
      return value;
    });
  }
}

KeyRows::KeyRows(KeyArrays arrays) : hashes_(arrays.front()->length) {
  int64_t width = 0;
  for (const ArrayPtr& array : arrays) {
    const Part& part = parts_.emplace_back(*array);
    width += part.width();
    fits_word_ = fits_word_ && !part.is_text() && width <= 8;
    has_nulls_ = has_nulls_ || part.may_be_null();
  }
  if (!fits_word_) {
    for (const Part& part : parts_) {
      part.FoldInto(hashes_, kHashOfNull, [](uint64_t a, uint64_t b) { return MixHash(a, b); });
    }
    return;
  }
  for (const Part& part : parts_) {
    // A part of 64 bits is the only one with a value, so there is nothing to move aside.
    const int64_t bits = 8 * part.width() % 64;
    part.FoldInto(hashes_, kHashOfNull,
                  [bits](uint64_t word, uint64_t value) { return word << bits ^ value; });
  }
  for (uint64_t& hash : hashes_) hash = Scramble(hash);
}

bool KeyRows::HasNull(size_t row) const {
  return std::ranges::any_of(
      parts_, [row](const Part& part) { return part.IsNull(static_cast<int64_t>(row)); });
}

std::optional<std::string_view> KeyRows::BytesAt(size_t row) {
  if (fits_word_ && !HasNull(row)) return std::nullopt;
  // A lone part that is null is then the only key with no bytes.
  if (!fits_word_ && parts_.size() == 1) return parts_.front().At(static_cast<int64_t>(row));
  size_t size = 0;
  for (const Part& part : parts_) {
    const std::optional<std::string_view> value = part.At(static_cast<int64_t>(row));
    if (size + RoomForMarked(value) > bytes_.size()) bytes_.resize(size + RoomForMarked(value));
    size = PutMarked(bytes_.data() + size, value) - bytes_.data();
  }
  return std::string_view(bytes_.data(), size);
}

KeyRows::Groups KeyRows::Group(size_t count, std::span<const uint8_t> keep) const {
  // Rows that are not kept make one more group.
  const auto group_of = [&](size_t row) {
    return keep.empty() || keep[row] != 0 ? hashes_[row] & (count - 1) : count;
  };
  Groups groups{std::vector<uint32_t>(hashes_.size()), std::vector<uint32_t>(count + 1)};
  for (size_t row = 0; row < hashes_.size(); ++row) ++groups.starts[group_of(row)];
  std::partial_sum(groups.starts.begin(), groups.starts.end(), groups.starts.begin());
  for (size_t row = hashes_.size(); row-- > 0;) {
    groups.rows[--groups.starts[group_of(row)]] = static_cast<uint32_t>(row);
  }
  return groups;
}

}  // namespace calve::read

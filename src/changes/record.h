#pragma once

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace calve::changes {

/// One row as bytes, the same in memory and in the spill file. Three parts follow this header: the
/// key, the row's identity, and its values where the identity does not spell them out. Two rows, or
/// two keys, are equal exactly when their bytes are.
struct Record {
  /// Of the identity while rows are netted, and of the key while they are paired.
  uint64_t hash = 0;
  /// How many copies were inserted; if negative, deleted.
  int64_t count = 0;
  // Where each part ends.
  uint32_t key_end = 0;
  uint32_t identity_end = 0;
  uint32_t end = 0;
  /// While rows are paired: whether another row with this key changed in the same direction.
  bool has_rival = false;

  std::string_view key() const { return Part(0, key_end); }
  std::string_view identity() const { return Part(key_end, identity_end); }
  std::string_view values() const {
    return end > identity_end ? Part(identity_end, end) : identity();
  }
  /// The distance to the next record.
  size_t footprint() const {
    return (sizeof(Record) + end + alignof(Record) - 1) / alignof(Record) * alignof(Record);
  }

 private:
  std::string_view Part(uint32_t from, uint32_t to) const {
    return {reinterpret_cast<const char*>(this + 1) + from, to - from};
  }
};

/// The same in every run, so that an order which follows from it is too.
inline uint64_t HashOf(std::string_view bytes) {
  return ankerl::unordered_dense::hash<std::string_view>()(bytes);
}

inline constexpr size_t kCacheLine = 64;

/// The records that fill `size` bytes.
inline std::vector<Record*> RecordsIn(void* bytes, size_t size) {
  // Each header tells where the next is, so the processor cannot run ahead by itself.
  constexpr size_t kBytesAhead = 2048;
  std::vector<Record*> records;
  for (size_t at = 0, asked = 0; at < size;) {
    for (; asked < std::min(at + kBytesAhead, size); asked += kCacheLine) {
      __builtin_prefetch(static_cast<char*>(bytes) + asked);
    }
    records.push_back(reinterpret_cast<Record*>(static_cast<char*>(bytes) + at));
    at += records.back()->footprint();
  }
  return records;
}

/// Bytes that are appended a few at a time. Growing moves them. Not thread-safe.
class Scratch {
 public:
  char* data() { return bytes_.data(); }
  size_t size() const { return size_; }
  void Clear() { size_ = 0; }

  /// The place of `count` more bytes, for the caller to fill.
  [[gnu::always_inline]] char* Extend(size_t count) {
    if (size_ + count > bytes_.size()) Grow(count);
    size_ += count;
    return bytes_.data() + size_ - count;
  }
  template <typename Value>
  void Put(const Value& value) {
    std::memcpy(Extend(sizeof(value)), &value, sizeof(value));
  }
  void PutBytes(std::string_view bytes) { bytes.copy(Extend(bytes.size()), bytes.size()); }
  /// One byte for most.
  void PutLength(size_t length) {
    Put(static_cast<uint8_t>(std::min<size_t>(length, UINT8_MAX)));
    if (length >= UINT8_MAX) Put(static_cast<uint32_t>(length));
  }
  void PutText(std::string_view text) {
    PutLength(text.size());
    PutBytes(text);
  }

 private:
  [[gnu::noinline]] void Grow(size_t count) {
    bytes_.resize(std::max(size_ + count, 2 * bytes_.size()));
  }

  std::vector<char> bytes_;
  size_t size_ = 0;
};

/// The byte before each value.
enum class Presence : uint8_t {
  kNull,
  kValue,
  /// A decimal that fits 64 bits, and takes only those.
  kNarrow,
};

}  // namespace calve::changes

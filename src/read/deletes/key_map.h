#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "read/deletes/key.h"

namespace calve::read {

/// Stands for a sequence number. A key deletes the rows of data whose rank is lower than its own.
using Rank = uint32_t;
inline constexpr Rank kHighestRank = INT32_MAX;

/// Keys, each with the highest rank that it was given. Its place for a key goes by the high half of
/// the hash, so the low bits are free for choosing among maps. Not thread-safe.
///
/// It is ours so that it can be prefetched, and can grow in small steps.
class KeyMap {
 public:
  /// What a key takes at the most, besides its bytes.
  static constexpr int64_t kBytesPerKey = 20;

  /// Makes room for `more` keys, which `Raise` needs. It grows in long steps towards the
  /// `expected` number of keys, and in short ones beyond.
  void Reserve(int64_t more, int64_t expected);
  /// `rank` is above zero.
  void Raise(const Key& key, Rank rank) {
    Slot& slot = slots_[PlaceOf(key)];
    if (slot.mark == 0) {
      slot.high = High(key.hash);
      slot.low = key.bytes ? Store(*key.bytes) : static_cast<uint32_t>(key.hash);
      Sift(slot.high);
      ++size_;
    }
    slot.mark = std::max(slot.mark, rank << 1 | (key.bytes ? 1 : 0));
  }

  /// False for most keys that it lacks. The calls below are only for keys that pass.
  bool MayHave(uint64_t hash) const {
    return (SieveBits(High(hash)) & ~sieve_[Scale(High(hash), words_)]) == 0;
  }
  /// Zero for a key that it lacks.
  Rank RankOf(const Key& key) const { return slots_[PlaceOf(key)].mark >> 1; }

  void PrefetchSlot(uint64_t hash) const {
    const Slot* const home = slots_ + Scale(High(hash), capacity_);
    __builtin_prefetch(home);
    __builtin_prefetch(home + kUsualProbes);
  }
  void PrefetchSieve(uint64_t hash) const {
    __builtin_prefetch(sieve_ + Scale(High(hash), words_));
  }
  /// Best some time after `PrefetchSlot`.
  void PrefetchBytes(uint64_t hash) const {
    const Slot& slot = slots_[Probe(hash, [](const Slot& /*slot*/) { return true; })];
    if ((slot.mark & 1) != 0) __builtin_prefetch(stored_->data() + slot.low);
  }

  int64_t size() const { return size_; }
  /// Of its keys' own bytes.
  int64_t stored_bytes() const { return stored_size_; }
  int64_t bytes() const { return (table_ ? table_->size() : 0) + (stored_ ? stored_->size() : 0); }

 private:
  struct Slot {
    uint32_t high;
    /// The rest of the hash, or else where the key's bytes are stored.
    uint32_t low;
    /// The rank, and then a bit for whether the key has bytes. Zero in an empty slot.
    uint32_t mark;
  };

  static constexpr int kUsualProbes = 3;
  static constexpr uint64_t kEmptySieve = 0;

  static uint32_t High(uint64_t hash) { return hash >> 32; }
  static size_t Scale(uint32_t high, size_t count) { return high * uint64_t{count} >> 32; }
  // The sieve is a Bloom filter with three bits a key, all in one word.
  static uint64_t SieveBits(uint32_t high) {
    const uint32_t mixed = high * 0x9E3779B1;
    return uint64_t{1} << (mixed >> 26) | uint64_t{1} << (mixed >> 20 & 63) |
           uint64_t{1} << (mixed >> 14 & 63);
  }
  void Sift(uint32_t high) {
    table_->mutable_data_as<uint64_t>()[Scale(high, words_)] |= SieveBits(high);
  }

  /// The first slot with the hash's high half that `matches`, or else the empty one after them.
  template <typename Matches>
  size_t Probe(uint64_t hash, const Matches& matches) const {
    size_t place = Scale(High(hash), capacity_);
    while (slots_[place].mark != 0 &&
           !(slots_[place].high == High(hash) && matches(slots_[place]))) {
      if (++place == capacity_) place = 0;
    }
    return place;
  }
  size_t PlaceOf(const Key& key) const {
    return Probe(key.hash, [&](const Slot& slot) {
      if ((slot.mark & 1) == 0) return !key.bytes && slot.low == static_cast<uint32_t>(key.hash);
      const char* stored = stored_->data_as<char>() + slot.low;
      return TakeMarked(stored) == key.bytes;
    });
  }
  uint32_t Store(std::string_view bytes);

  /// The sieve, and then the slots.
  std::unique_ptr<arrow::Buffer> table_;
  const uint64_t* sieve_ = &kEmptySieve;
  size_t words_ = 0;
  Slot* slots_ = nullptr;
  size_t capacity_ = 0;
  int64_t size_ = 0;
  std::unique_ptr<arrow::Buffer> stored_;
  int64_t stored_size_ = 0;
};

}  // namespace calve::read

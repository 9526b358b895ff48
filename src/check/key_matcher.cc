#include "check/key_matcher.h"

#include <algorithm>
#include <mutex>

#include "read/deletes/key_rows.h"

namespace calve::check {
namespace {

void Lower(int64_t& shared, int64_t to) {
  const std::atomic_ref number(shared);
  int64_t seen = number.load(std::memory_order_relaxed);
  while (to < seen && !number.compare_exchange_weak(seen, to, std::memory_order_relaxed)) {
  }
}

}  // namespace

KeyMatcher::~KeyMatcher() {
  for (const File& file : files_) {
    const auto hits = [&](size_t place) { return keys_[place].oldest_row < file.sequence_number; };
    if (std::ranges::any_of(file.places, hits)) *file.matched = true;
  }
}

void KeyMatcher::AddFile(std::span<const Keys> batches, int64_t sequence_number,
                         std::atomic<bool>& matched) {
  File file{sequence_number, &matched};
  for (const Keys& keys : batches) {
    read::KeyRows rows(keys);
    const std::unique_lock lock(mutex_);
    places_.Reserve(rows.hashes().size());
    for (int64_t row = 0; row < std::ssize(rows.hashes()); ++row) {
      const uint64_t hash = rows.hashes()[row];
      const std::string_view key = rows.At(row);
      int64_t place = places_.Find(hash, key);
      if (place < 0) {
        place = std::ssize(keys_);
        keys_.emplace_back();
        places_.Raise(hash, key, place);
      }
      keys_[place].newest_delete = std::max(keys_[place].newest_delete, sequence_number);
      file.places.push_back(place);
    }
  }
  file.places.shrink_to_fit();
  const std::unique_lock lock(mutex_);
  place_count_ += file.places.size();
  files_.push_back(std::move(file));
}

void KeyMatcher::Apply(const Keys& keys, int64_t data_sequence_number, std::span<uint8_t> keep) {
  read::KeyRows rows(keys);
  const std::shared_lock lock(mutex_);
  for (int64_t row = 0; row < std::ssize(keep); ++row) {
    const uint64_t hash = rows.hashes()[row];
    if (!places_.MayHave(hash)) continue;
    const int64_t place = places_.Find(hash, rows.At(row));
    if (place < 0 || keys_[place].newest_delete <= data_sequence_number) continue;
    keep[row] = 0;
    Lower(keys_[place].oldest_row, data_sequence_number);
  }
}

int64_t KeyMatcher::bytes() const {
  const std::shared_lock lock(mutex_);
  return static_cast<int64_t>(places_.bytes() + keys_.capacity() * sizeof(Key) +
                              place_count_ * sizeof(size_t));
}

}  // namespace calve::check

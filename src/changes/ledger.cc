#include "changes/ledger.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <numeric>

namespace calve::changes {
namespace {

constexpr int kHashBits = 64;

bool IsSole(const Record* record) {
  return record != nullptr && !record->has_rival && std::abs(record->count) == 1;
}

}  // namespace

Ledger::Ledger(const Storage& storage, int used_bits, int bits)
    : used_bits_(used_bits), bits_(bits), guards_(size_t{1} << bits) {
  for (Guard& guard : guards_) guard.bucket = std::make_unique<Bucket>(storage, used_bits + bits);
}

Result<std::vector<uint8_t>> Ledger::Enter(std::span<Record* const> records, Rule rule) {
  std::vector<uint8_t> settled(records.size());
  if (records.empty()) return settled;
  const auto place_of = [&](const Record* record) -> size_t {
    return bits_ == 0 ? 0 : (record->hash << used_bits_) >> (kHashBits - bits_);
  };
  // A counting sort, so that each bucket is locked once.
  std::vector<uint32_t> starts(guards_.size() + 1);
  for (const Record* record : records) ++starts[place_of(record) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint32_t> ends = starts;
  std::vector<uint32_t> picks(records.size());
  for (uint32_t i = 0; i < records.size(); ++i) picks[ends[place_of(records[i])]++] = i;

  // Threads start at different buckets, and so seldom follow one another from lock to lock.
  const size_t first = place_of(records.front());
  for (size_t turn = 0; turn < guards_.size(); ++turn) {
    const size_t place = (first + turn) % guards_.size();
    const auto own = std::span(picks).subspan(starts[place], ends[place] - starts[place]);
    if (own.empty()) continue;
    const std::lock_guard lock(guards_[place].mutex);
    ARROW_RETURN_NOT_OK(guards_[place].bucket->Enter(records, own, rule, settled));
  }
  return settled;
}

Result<std::vector<std::unique_ptr<Bucket>>> Ledger::TakeBuckets() {
  std::vector<std::unique_ptr<Bucket>> buckets;
  for (const bool is_spilled : {false, true}) {
    for (Guard& guard : guards_) {
      if (!guard.bucket || guard.bucket->is_spilled() != is_spilled) continue;
      std::unique_ptr<Bucket> bucket = std::move(guard.bucket);
      ARROW_RETURN_NOT_OK(bucket->Seal());
      if (!bucket->is_empty()) buckets.push_back(std::move(bucket));
    }
  }
  return buckets;
}

Drain::Drain(std::unique_ptr<Bucket> bucket, Rule rule, Storage storage, int64_t memory)
    : rule_(rule), storage_(std::move(storage)), memory_(memory) {
  waiting_.push_back(std::move(bucket));
}

void Drain::StartNextBucket() {
  current_ = std::move(waiting_.back());
  waiting_.pop_back();
  if (!current_->is_spilled()) return;
  // Records with one hash are, collisions aside, one row or one key: however many there are, a
  // table keeps at most two. So every descent ends, at the latest when the bits run out.
  const int64_t needed = current_->bytes_to_load();
  const int bits_left = kHashBits - current_->hash_bits();
  if (needed <= memory_ || !current_->has_several_hashes() || bits_left == 0) {
    parts_.emplace(storage_.Allowing(memory_, /*spills=*/false), current_->hash_bits(), 0);
    return;
  }
  const auto wanted = static_cast<int>(std::bit_width(static_cast<uint64_t>(2 * needed / memory_)));
  parts_.emplace(storage_.Allowing(memory_), current_->hash_bits(),
                 std::min({wanted, bits_left, Ledger::kMaxBits}));
}

Result<std::vector<Outcome>> Drain::Step() {
  if (!current_) StartNextBucket();
  std::vector<Outcome> outcomes;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Record*> records, current_->Next());
  if (records.empty()) {
    current_.reset();
    if (!parts_) return outcomes;
    ARROW_ASSIGN_OR_RAISE(auto buckets, parts_->TakeBuckets());
    parts_.reset();
    std::move(buckets.rbegin(), buckets.rend(), std::back_inserter(waiting_));
  } else if (parts_) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<uint8_t> settled, parts_->Enter(records, rule_));
    for (size_t i = 0; i < records.size(); ++i) {
      if (settled[i] != 0) outcomes.push_back({records[i]});
    }
  } else if (rule_ == Rule::kPair) {
    AddPairs(records, outcomes);
  } else {
    for (Record* record : records) {
      if (record->count != 0) outcomes.push_back({record});
    }
  }
  return outcomes;
}

void Drain::AddPairs(std::span<Record* const> records, std::vector<Outcome>& outcomes) const {
  for (Record* record : records) {
    const Record* const opposite = IsSole(record) ? current_->Opposite(*record) : nullptr;
    if (!IsSole(opposite)) {
      outcomes.push_back({record});
    } else if (record->count < 0) {
      outcomes.push_back({record, opposite});
    }
  }
}

}  // namespace calve::changes

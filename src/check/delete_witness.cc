#include "check/delete_witness.h"

#include <algorithm>

#include "read/deletes/key_rows.h"

namespace calve::check {
namespace {

// A hash, and an entry among the oldest rows.
constexpr int64_t kWitnessBytesPerKey = 32;

}  // namespace

DeleteWitness::~DeleteWitness() {
  for (const auto& [file, keys] : keys_) {
    const auto deleted_a_row = [&, number = keys.sequence_number](uint64_t hash) {
      const auto oldest = oldest_rows_.find(hash);
      return oldest != oldest_rows_.end() && oldest->second < number;
    };
    if (std::ranges::any_of(keys.hashes, deleted_a_row)) file->matched = true;
  }
}

stream::UnitPtr DeleteWitness::Wrap(const format::ContentFile& file, stream::UnitPtr load) {
  return std::make_unique<Attempt>(std::move(load), [&one = files_.Find(file)](Outcome outcome) {
    one.SetOutcome(std::move(outcome));
    return std::shared_ptr<void>();
  });
}

void DeleteWitness::OnKeys(const format::ContentFile& file, read::EqualityTable::Keys keys,
                           int64_t sequence_number) {
  const read::KeyRows rows(keys);
  const std::lock_guard lock(mutex_);
  Keys& known = keys_[&files_.Find(file)];
  known.sequence_number = sequence_number;
  known.hashes.insert(known.hashes.end(), rows.hashes().begin(), rows.hashes().end());
  key_count_ += std::ssize(rows.hashes());
}

void DeleteWitness::OnRead(const format::ContentFile& file, int64_t count) {
  files_.Find(file).SetRows(&Outcome::rows, count);
}

int64_t DeleteWitness::bytes() const {
  const std::lock_guard lock(mutex_);
  return key_count_ * kWitnessBytesPerKey;
}

void DeleteWitness::OnApplied(read::EqualityTable::Keys keys, int64_t data_sequence_number,
                              const read::RowFlags& keep) {
  const read::KeyRows rows(keys);
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < keep.size(); ++row) {
    if (keep[row] != 0) continue;
    int64_t& oldest = oldest_rows_.try_emplace(rows.hashes()[row], INT64_MAX).first->second;
    oldest = std::min(oldest, data_sequence_number);
  }
}

}  // namespace calve::check

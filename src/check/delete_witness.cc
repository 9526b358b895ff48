#include "check/delete_witness.h"

#include <algorithm>

#include "read/deletes/key_rows.h"

namespace calve::check {

DeleteWitness::~DeleteWitness() {
  for (const auto& [file, keys] : keys_) {
    const auto deleted_a_row = [&, rank = keys.rank](uint64_t hash) {
      return oldest_rows_.MayHave(hash) && read::kHighestRank - oldest_rows_.RankOf({hash}) < rank;
    };
    if (std::ranges::any_of(keys.hashes, deleted_a_row)) file->matched = true;
  }
}

stream::UnitPtr DeleteWitness::Wrap(const format::ContentFile& file, stream::UnitPtr load,
                                    std::function<void()> on_loaded) {
  auto end = [&one = files_.Find(file), on_loaded = std::move(on_loaded)](Outcome outcome) {
    const bool is_loaded = outcome.failure.ok();
    one.SetOutcome(std::move(outcome));
    if (is_loaded) on_loaded();
    return std::shared_ptr<void>();
  };
  return std::make_unique<Attempt>(std::move(load), std::move(end));
}

stream::UnitPtr DeleteWitness::WrapData(stream::UnitPtr read,
                                        std::function<void(Status)> on_failure) {
  return std::make_unique<Attempt>(std::move(read),
                                   [on_failure = std::move(on_failure)](Outcome outcome) {
                                     on_failure(std::move(outcome.failure));
                                     return std::shared_ptr<void>();
                                   });
}

void DeleteWitness::OnKeys(const format::ContentFile& file, read::KeyArrays keys, read::Rank rank) {
  const read::KeyRows rows(keys);
  const std::lock_guard lock(mutex_);
  Keys& known = keys_[&files_.Find(file)];
  known.rank = rank;
  known.hashes.insert(known.hashes.end(), rows.hashes().begin(), rows.hashes().end());
}

void DeleteWitness::OnRead(const format::ContentFile& file, int64_t count) {
  files_.Find(file).SetRows(&Outcome::rows, count);
}

void DeleteWitness::OnApplied(read::KeyArrays keys, read::Rank data_rank,
                              const read::RowFlags& keep) {
  const read::KeyRows rows(keys);
  const std::lock_guard lock(mutex_);
  oldest_rows_.Reserve(std::ranges::count(keep, 0), 0);
  for (size_t row = 0; row < keep.size(); ++row) {
    if (keep[row] == 0) oldest_rows_.Raise({rows.hashes()[row]}, read::kHighestRank - data_rank);
  }
}

}  // namespace calve::check

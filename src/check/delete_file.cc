#include "check/delete_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "check/report.h"
#include "plan/delete_index.h"

namespace calve::check {

void DeleteFile::SetRows(std::optional<int64_t> Outcome::* count, std::optional<int64_t> rows) {
  const std::lock_guard lock(mutex_);
  counts_.*count = rows;
}

void DeleteFile::SetOutcome(Outcome outcome) {
  const std::lock_guard lock(mutex_);
  outcome.rows = counts_.rows;
  outcome.stated_rows = counts_.stated_rows;
  if (outcome_ && !outcome_->failure.ok()) return;
  if (!outcome.failure.ok()) ++failures_;
  outcome_ = std::move(outcome);
}

std::optional<Outcome> DeleteFile::outcome() const {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

std::pair<DeleteFile*, bool> DeleteFiles::Add(const format::ContentFilePtr& file) {
  if (const auto known = by_address_.find(file.get()); known != by_address_.end()) {
    return {known->second, false};
  }
  const int64_t offset = file->is_deletion_vector() ? file->content_offset.value_or(0) : 0;
  const auto [named, is_new] = by_name_.emplace(fmt::format("{} {}", offset, file->path), nullptr);
  if (is_new) {
    const std::lock_guard lock(mutex_);
    named->second = by_address_[file.get()] = &all_.emplace_back(file, failures_);
    memory_.Resize(memory_.bytes() + plan::FootprintOf(*file) +
                   static_cast<int64_t>(sizeof(DeleteFile) + named->first.size()));
  }
  return {named->second, is_new};
}

DeleteFile& DeleteFiles::Find(const format::ContentFile& described) const {
  const std::lock_guard lock(mutex_);
  return *by_address_.at(&described);
}

void DeleteFiles::AddAlias(const format::ContentFilePtr& described, DeleteFile& one) {
  const std::lock_guard lock(mutex_);
  if (by_address_.emplace(described.get(), &one).second) aliases_.push_back(described);
}

bool DeleteFiles::AreSound(const task::DeleteList& list, const task::ScanContext& context) const {
  const std::lock_guard lock(sound_mutex_);
  // A file that is loaded again may fail then.
  if (const int64_t failures = failures_; std::exchange(failures_seen_, failures) != failures)
    sound_ = {};
  bool are_sound = true;
  sound_.VisitOpen(list, [&](const format::ContentFilePtr& file) {
    const std::optional<Outcome> outcome = Find(*file).outcome();
    const bool is_sound = outcome && IsSound(*file, *outcome, context);
    are_sound = are_sound && is_sound;
    return is_sound;
  });
  return are_sound;
}

task::DeleteList DeleteFiles::WithoutFailed(const task::DeleteList& list) const {
  if (failures_ == 0) return list;
  const auto has_failed = [&](const format::ContentFilePtr& file) {
    return !Find(*file).outcome().value_or(Outcome{}).failure.ok();
  };
  task::DeleteList rest;
  for (const task::DeleteList::Run& run : list.runs()) {
    if (!run.pool) {
      std::ranges::remove_copy_if(list.FilesOf(run), std::back_inserter(rest), has_failed);
      continue;
    }
    task::DeleteList::Run kept{run.pool, run.begin, run.begin};
    for (; kept.end < run.end; ++kept.end) {
      if (!has_failed((*run.pool)[kept.end])) continue;
      rest.Append(kept);
      kept.begin = kept.end + 1;
    }
    rest.Append(kept);
  }
  return rest;
}

}  // namespace calve::check

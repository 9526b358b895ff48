#include "check/delete_file.h"

#include <fmt/format.h>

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
  if (!outcome_ || outcome_->failure.ok()) outcome_ = std::move(outcome);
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
    named->second = by_address_[file.get()] = &all_.emplace_back(file);
    memory_.Resize(memory_.bytes() + plan::FootprintOf(*file) +
                   static_cast<int64_t>(sizeof(DeleteFile) + named->first.size()));
  }
  return {named->second, is_new};
}

DeleteFile& DeleteFiles::Find(const format::ContentFile& described) const {
  const std::lock_guard lock(mutex_);
  return *by_address_.at(&described);
}

}  // namespace calve::check

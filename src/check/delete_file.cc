#include "check/delete_file.h"

#include <fmt/format.h>

#include "plan/delete_index.h"
#include "task/delete_list.h"

namespace calve::check {

DeleteFile::DeleteFile(format::ContentFilePtr described)
    : file(std::move(described)),
      scope(file->content == format::Content::kEqualityDeletes ? task::DeleteScope(*file) : "") {}

void DeleteFile::SetOutcome(Outcome outcome) {
  const std::lock_guard lock(mutex_);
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
    named->second = by_address_[file.get()] = &all_.emplace_back(file);
    memory_.Resize(memory_.bytes() + plan::FootprintOf(*file) +
                   static_cast<int64_t>(sizeof(DeleteFile) + named->first.size()));
  }
  return {named->second, is_new};
}

}  // namespace calve::check

#include "task/delete_list.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace calve::task {
namespace {

// A shorter run would save no memory or time over its files, and yet keep the whole pool alive.
constexpr size_t kShortestSharedRun = 8;

}  // namespace

std::string DeleteScope(const format::ContentFile& file) {
  std::vector<int32_t> ids = file.equality_ids;
  std::ranges::sort(ids);
  std::string scope = fmt::format("{} {} {} ", static_cast<int>(file.content), ids, file.spec_id);
  for (const format::Literal& value : file.partition) value.AppendKey(scope);
  return scope;
}

DeleteList::Iterator::Iterator(const DeleteList* list, size_t run) : list_(list), run_(run) {
  if (run < list->runs_.size()) rest_ = list->FilesOf(list->runs_[run]);
}

void DeleteList::push_back(value_type file) {
  if (runs_.empty() || runs_.back().pool) runs_.push_back({nullptr, own_.size(), own_.size()});
  own_.push_back(std::move(file));
  ++runs_.back().end;
}

void DeleteList::Append(const Run& run) {
  if (run.end - run.begin >= kShortestSharedRun) {
    runs_.push_back(run);
  } else {
    for (size_t place = run.begin; place < run.end; ++place) push_back((*run.pool)[place]);
  }
}

size_t DeleteList::size() const {
  size_t size = 0;
  for (const Run& run : runs_) size += run.end - run.begin;
  return size;
}

int64_t DeleteList::bytes() const {
  return static_cast<int64_t>(runs_.size() * sizeof(Run) + own_.size() * sizeof(value_type));
}

DeleteList DeleteList::OfKind(format::Content content) const {
  const auto is_of_kind = [&](const value_type& file) { return file->content == content; };
  DeleteList some;
  for (const Run& run : runs_) {
    if (!run.pool) {
      std::ranges::copy_if(FilesOf(run), std::back_inserter(some), is_of_kind);
    } else if (is_of_kind(run.pool->front())) {
      some.runs_.push_back(run);
    }
  }
  return some;
}

}  // namespace calve::task

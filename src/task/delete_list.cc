#include "task/delete_list.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

namespace calve::task {
namespace {

// A shorter run would save no memory or time over its files, and yet keep the whole pool alive.
constexpr size_t kShortestSharedRun = 8;

std::pair<std::string_view, int64_t> NameOf(const format::ContentFile& file) {
  return {file.path, file.content_offset.value_or(0)};
}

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

void DeleteList::AppendAll(const DeleteList& other) {
  for (const Run& run : other.runs_) {
    if (run.pool) {
      runs_.push_back(run);
    } else {
      std::ranges::copy(other.FilesOf(run), std::back_inserter(*this));
    }
  }
}

template <typename Keep>
void DeleteList::AppendIf(const DeleteList& source, const Keep& keep) {
  for (const Run& run : source.runs_) {
    if (!run.pool) {
      std::ranges::copy_if(source.FilesOf(run), std::back_inserter(*this), keep);
      continue;
    }
    size_t first_kept = run.begin;
    for (size_t place = run.begin; place < run.end; ++place) {
      if (keep((*run.pool)[place])) continue;
      if (first_kept < place) Append({run.pool, first_kept, place});
      first_kept = place + 1;
    }
    Append({run.pool, first_kept, run.end});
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

DeleteList DeleteList::Without(const DeleteList& other) const {
  DeleteList rest;
  for (const auto content :
       {format::Content::kPositionDeletes, format::Content::kEqualityDeletes}) {
    const DeleteList own = OfKind(content);
    const DeleteList others = other.OfKind(content);
    // Deletes come oldest first, so the lists of a file in two snapshots start alike.
    const auto [own_tail, others_tail] = std::ranges::mismatch(own, others);
    if (own_tail == own.end()) continue;
    std::set<std::pair<std::string_view, int64_t>> names;
    std::for_each(others_tail, others.end(),
                  [&](const value_type& file) { names.insert(NameOf(*file)); });
    bool in_tail = false;
    const value_type* const first = &*own_tail;
    rest.AppendIf(own, [&](const value_type& file) {
      in_tail = in_tail || &file == first;
      return in_tail && !names.contains(NameOf(*file));
    });
  }
  return rest;
}

}  // namespace calve::task

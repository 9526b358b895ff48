#include "task/delete_difference.h"

#include <algorithm>
#include <utility>

namespace calve::task {

size_t DeleteDifference::NumberOf(const format::ContentFile& file) {
  const std::string name = std::to_string(file.content_offset.value_or(0)) + " " + file.path;
  return numbers_.try_emplace(name, numbers_.size()).first->second;
}

const std::vector<DeleteDifference::Numbered>& DeleteDifference::NumbersOf(
    const DeleteList::Pool& pool) {
  std::vector<Numbered>& places = pools_[pool];
  if (!places.empty()) return places;
  for (const format::ContentFilePtr& file : *pool)
    places.push_back({NumberOf(*file), places.size() + 1});
  for (size_t next = places.size(); --next > 0;) {
    if (places[next - 1].number + 1 == places[next].number) places[next - 1].end = places[next].end;
  }
  return places;
}

template <typename Visit>
void DeleteDifference::ForEachStretch(const DeleteList& list, const Visit& visit) {
  for (const DeleteList::Run& run : list.runs()) {
    for (size_t place = run.begin, end = 0; place < run.end; place = end) {
      const Numbered first =
          run.pool ? NumbersOf(run.pool)[place]
                   : Numbered{NumberOf(*list.FilesOf(run)[place - run.begin]), place + 1};
      end = std::min(first.end, run.end);
      visit(DeleteList::Run{run.pool, place, end}, first.number);
    }
  }
}

DeleteList DeleteDifference::Without(const DeleteList& list, const DeleteList& other) {
  if (list.empty() || other.empty()) return list;
  std::vector<std::pair<size_t, size_t>> taken;
  ForEachStretch(other, [&](const DeleteList::Run& run, size_t number) {
    taken.emplace_back(number, number + run.end - run.begin);
  });
  std::ranges::sort(taken);
  // A file may be listed twice, and the search below needs the ends to rise too.
  for (size_t i = 1; i < taken.size(); ++i)
    taken[i].second = std::max(taken[i].second, taken[i - 1].second);

  DeleteList rest;
  ForEachStretch(list, [&](const DeleteList::Run& run, size_t first) {
    const size_t end = first + run.end - run.begin;
    const auto keep = [&](size_t from, size_t to) {
      if (from >= to) return;
      const DeleteList::Run part{run.pool, run.begin + from - first, run.begin + to - first};
      part.pool ? rest.Append(part) : rest.push_back(list.FilesOf(part).front());
    };
    size_t number = first;
    auto gap =
        std::ranges::upper_bound(taken, first, {}, [](const auto& one) { return one.second; });
    for (; gap != taken.end() && gap->first < end; ++gap) {
      keep(number, gap->first);
      number = gap->second;
    }
    keep(number, end);
  });
  return rest;
}

}  // namespace calve::task

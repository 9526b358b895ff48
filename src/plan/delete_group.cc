#include "plan/delete_group.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace calve::plan {
namespace {

constexpr size_t kFewFiles = 16;

bool MayShareKey(const DeleteGroup::Keys& deleted, const DeleteGroup::Keys& data) {
  return std::ranges::equal(deleted, data, [](const KeyBounds& a, const KeyBounds& b) {
    return (a.may_have_null && b.may_have_null) || (a.may_have_nan && b.may_have_nan) ||
           (a.may_have_value && b.may_have_value && a.range.Overlaps(b.range));
  });
}

void KeepCommon(DeleteGroup::Keys& keys, const DeleteGroup::Keys& others) {
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i].may_have_null &= others[i].may_have_null;
    keys[i].may_have_nan &= others[i].may_have_nan;
    keys[i].may_have_value &= others[i].may_have_value;
    keys[i].range.Narrow(others[i].range);
  }
}

}  // namespace

// Finds the matches of one data file among the files from `first` on, and joins them into runs.
class DeleteGroup::Search {
 public:
  Search(const DeleteGroup& group, size_t first, const Keys& data, task::DeleteList& matches)
      : group_(group), first_(first), data_(data), matches_(matches), run_{group.files_} {}

  void Run() {
    if (const std::optional<size_t> key = SelectiveKey()) {
      for (const size_t place : group_.indexes_[*key].Find(data_[*key].range)) {
        if (place >= first_) Test(place);
      }
    } else {
      Descend(0, group_.keys_.size());
    }
    matches_.Append(run_);
  }

 private:
  // Sorting what an index finds pays only where that is few.
  std::optional<size_t> SelectiveKey() const {
    std::optional<size_t> best;
    size_t fewest = (group_.keys_.size() - first_) / 4;
    for (size_t key = 0; key < group_.indexes_.size() && fewest > 0; ++key) {
      const size_t count = group_.indexes_[key].Count(data_[key].range);
      if (count >= fewest) continue;
      best = key;
      fewest = count;
    }
    return best;
  }

  void Descend(size_t begin, size_t end) {
    if (end <= first_) return;
    const size_t middle = std::midpoint(begin, end);
    if (end - begin <= kFewFiles) {
      for (size_t place = std::max(begin, first_); place < end; ++place) Test(place);
    } else if (MayShareKey(group_.common_[middle], data_)) {
      Take(std::max(begin, first_), end);
    } else {
      Descend(begin, middle);
      Descend(middle, end);
    }
  }

  void Test(size_t place) {
    if (MayShareKey(group_.keys_[place], data_)) Take(place, place + 1);
  }

  void Take(size_t begin, size_t end) {
    if (begin != run_.end) {
      matches_.Append(run_);
      run_.begin = begin;
    }
    run_.end = end;
  }

  const DeleteGroup& group_;
  const size_t first_;
  const Keys& data_;
  task::DeleteList& matches_;
  task::DeleteList::Run run_;
};

void DeleteGroup::Add(format::ContentFilePtr file, Keys keys) {
  files_->push_back(std::move(file));
  keys_.push_back(std::move(keys));
}

int64_t DeleteGroup::Index() {
  const size_t key_count = keys_.empty() ? 0 : keys_.front().size();
  size_t bytes_a_file =
      sizeof(format::ContentFilePtr) + sizeof(Keys) + key_count * sizeof(KeyBounds);
  if (keys_.size() > kFewFiles) {
    for (size_t key = 0; key < key_count; ++key) {
      std::vector<ValueRange> ranges;
      ranges.reserve(keys_.size());
      for (const Keys& keys : keys_) {
        const KeyBounds& bounds = keys[key];
        ranges.push_back(bounds.may_have_null || bounds.may_have_nan ? ValueRange{} : bounds.range);
      }
      indexes_.emplace_back(std::move(ranges));
    }
    common_.resize(keys_.size());
    LinkTree(0, keys_.size());
    bytes_a_file += sizeof(Keys) + key_count * RangeIndex::kBytesPerRange;
  }
  return static_cast<int64_t>(sizeof(*this) + keys_.size() * bytes_a_file);
}

DeleteGroup::Keys DeleteGroup::LinkTree(size_t begin, size_t end) {
  if (end - begin == 1) return keys_[begin];
  const size_t middle = std::midpoint(begin, end);
  Keys common = LinkTree(begin, middle);
  KeepCommon(common, LinkTree(middle, end));
  if (end - begin > kFewFiles) common_[middle] = common;
  return common;
}

void DeleteGroup::Match(size_t newer, const Keys& data, task::DeleteList& matches) const {
  Search(*this, keys_.size() - newer, data, matches).Run();
}

}  // namespace calve::plan

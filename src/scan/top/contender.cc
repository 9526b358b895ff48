#include "scan/top/contender.h"

#include <algorithm>

#include "read/filter/row_filter.h"

namespace calve::scan::top {
namespace {

using read::RowSpan;
using read::Selection;
using RowGroups = std::span<const std::unique_ptr<read::RowGroupReader>>;

constexpr int64_t kFewestOfferedAtOnce = 16;

// The row groups that cannot place if the best ones, with `count` rows between them, lose none.
read::RowSet Outranked(RowGroups groups, const read::ColumnPlan& column, const Key& key,
                       int64_t count) {
  Key reversed = key;
  reversed.descending = !key.descending;
  reversed.nulls_first = !key.nulls_first;
  struct Ranked {
    RowSpan rows;
    std::optional<format::Literal> best;
    std::optional<format::Literal> worst;
  };
  std::vector<Ranked> in_file;
  for (const auto& group : groups) {
    const std::optional<RowSpan> rows = group->rows();
    if (!rows) return {};
    expr::Bounds bounds = group->BoundsOf(column);
    const std::optional<format::Literal> best = key.BestWithin(bounds);
    // A guess will do, and a group seldom has so many of these that it runs out of values.
    if (bounds.may_have_value) bounds.may_have_null = bounds.may_have_nan = false;
    in_file.push_back({*rows, best, reversed.BestWithin(bounds)});
  }
  std::vector<Ranked> ranked = in_file;
  std::ranges::sort(ranked, [&](const Ranked& a, const Ranked& b) {
    return key.CompareHopes(a.best, b.best) < 0;
  });
  std::optional<format::Literal> last;
  for (const Ranked& group : ranked) {
    if (!group.worst) return {};
    if (key.CompareHopes(last, group.worst) < 0) last = group.worst;
    if (group.rows.count >= count) break;
    count -= group.rows.count;
  }
  read::RowSet outranked;
  for (const Ranked& group : in_file) {
    if (key.CompareHopes(last, group.best) < 0) read::Extend(outranked, group.rows);
  }
  return outranked;
}

class Contender final : public read::RowSelector {
 public:
  explicit Contender(const Contest& contest)
      : contest_(contest), keys_(contest.leaders.order().keys()) {}

  std::vector<read::WantedKeysPtr> WantKeys(const task::ScanTask& task) override {
    return live_->WantKeys(task);
  }
  Result<Requested> Request(const task::ScanTask& task, read::DeleteLoader* loader) override {
    return live_->Request(task, loader);
  }
  Result<read::Works> Settle(const read::FileReader& file) override { return live_->Settle(file); }

  Result<Needs> Prepare(const read::FileReader& file, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(Needs needs, live_->Prepare(file, size));
    for (const Key& key : keys_) needs.fields.push_back(key.path);
    needs.positions = true;
    return needs;
  }

  void Survey(RowGroups groups, const read::FileProjection& projection) override {
    Progress& progress = contest_.progress;
    if (std::exchange(progress.was_opened, true)) {
      only_ = std::exchange(progress.put_off, {});
      // The metrics have had this file already.
      contest_.recorder.Add(&Metrics::files, -1);
      contest_.recorder.Add(&Metrics::row_groups_total, -std::ssize(groups));
      return;
    }
    const auto column = projection.tested.find(keys_.front().term.field_id);
    if (contest_.may_put_off && column != projection.tested.end() && groups.size() > 1) {
      progress.put_off =
          Outranked(groups, *column->second, keys_.front(), contest_.leaders.count());
    }
  }

  bool RulesOut(RowSpan rows, runtime::Recorder& recorder) override {
    return read::Overlaps(contest_.progress.put_off, rows) ||
           (only_ && !read::Overlaps(*only_, rows)) || live_->RulesOut(rows, recorder);
  }

  Result<Selection> Select(read::Window& window) override {
    ARROW_ASSIGN_OR_RAISE(const Selection live, live_->Select(window));
    window.removed.otherwise += live.count;
    window.keep.assign(live.total, live.is_all() ? 1 : 0);
    for (int64_t i = 0; !live.is_all() && i < live.count; ++i) window.keep[live[i]] = 1;
    if (live.count > 0) ARROW_RETURN_NOT_OK(Compete(window));
    return Selection::None(live.total);
  }

 private:
  // Nothing can fail once a row is offered, so a window that is tried again offers none twice.
  Status Compete(read::Window& window) {
    std::vector<read::ArrayPtr> columns;
    const read::ColumnOf column_of = [&](int32_t id) -> const arrow::ArrayData& {
      const auto is_it = [&](const Key& key) { return key.term.field_id == id; };
      return *columns.at(std::ranges::find_if(keys_, is_it) - keys_.begin());
    };
    for (const Key& key : keys_) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), window.columns().Field(key.term.field_id));
      const auto cutoff = columns.size() == 1 ? contest_.leaders.cutoff() : nullptr;
      if (!cutoff) continue;
      read::FilterRows(*cutoff->by_first_key, column_of, window.keep);
      if (!read::AnyKept(window.keep)) return Status::OK();
    }
    // A few rows at a time, and from both ends: in sorted data, those then rule out the rest.
    int64_t from_each_end =
        std::max(std::min(contest_.leaders.count(), window.rows().count), kFewestOfferedAtOnce);
    for (;; from_each_end *= 2) {
      if (const auto cutoff = contest_.leaders.cutoff()) {
        read::FilterRows(*cutoff->From({contest_.task, window.rows().first}), column_of,
                         window.keep);
      }
      const Selection left = window.Kept();
      if (left.count == 0) return Status::OK();
      std::vector<Candidate> rows;
      for (int64_t i = 0; i < left.count; ++i) {
        if (i == from_each_end) i = std::max(i, left.count - from_each_end);
        window.keep[left[i]] = 0;
        rows.push_back(CandidateAt(columns, left[i], window.rows().first));
      }
      contest_.leaders.Offer(std::move(rows));
      contest_.on_offer();
    }
  }

  Candidate CandidateAt(const std::vector<read::ArrayPtr>& columns, int64_t row,
                        int64_t first_position) const {
    Candidate candidate{.place = {contest_.task, first_position + row}};
    candidate.keys.reserve(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i)
      candidate.keys.push_back(read::LiteralAt(*columns[i], *keys_[i].term.type, row));
    return candidate;
  }

  const Contest contest_;
  const std::vector<Key>& keys_;
  const std::shared_ptr<read::RowSelector> live_ = read::SelectLiveRows();
  std::optional<read::RowSet> only_;
};

}  // namespace

std::shared_ptr<read::RowSelector> MakeContender(const Contest& contest) {
  return std::make_shared<Contender>(contest);
}

}  // namespace calve::scan::top

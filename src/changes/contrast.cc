#include "changes/contrast.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "format/metadata_columns.h"

namespace calve::changes {
namespace {

using read::FileDeletes;
using read::RowSpan;

// The deletes of one file in two snapshots, on their way.
struct BothPending {
  Status Request(read::DeleteLoader& loader, const task::ScanTask& own,
                 const task::ScanTask& other) {
    ARROW_RETURN_NOT_OK(loader.Request(own, keys[0].get()).Value(&here));
    return loader.Request(other, keys[1].get()).Value(&there);
  }
  read::Works TakeWorks() {
    std::ranges::move(std::exchange(there.works, {}), std::back_inserter(here.works));
    return std::exchange(here.works, {});
  }

  std::array<read::WantedKeysPtr, 2> keys;
  read::PendingDeletes here;
  read::PendingDeletes there;
};

// Those that are live in one snapshot only.
class ChangedRows final : public read::RowSelector {
 public:
  explicit ChangedRows(Contrast contrast) : contrast_(std::move(contrast)) {}

  std::vector<read::WantedKeysPtr> WantKeys(const task::ScanTask& task) override {
    pending_.keys = {read::WantedKeys::Of(task), read::WantedKeys::Of(contrast_.other)};
    return {pending_.keys.begin(), pending_.keys.end()};
  }

  Result<Requested> Request(const task::ScanTask& task, read::DeleteLoader* loader) override {
    ARROW_RETURN_NOT_OK(pending_.Request(*loader, task, contrast_.other));
    return Requested{pending_.TakeWorks()};
  }

  Result<read::Works> Settle(const read::FileReader& file) override {
    ARROW_ASSIGN_OR_RAISE(pending_.here.works, pending_.here.Settle(&file));
    ARROW_ASSIGN_OR_RAISE(pending_.there.works, pending_.there.Settle(&file));
    return pending_.TakeWorks();
  }

  Result<Needs> Prepare(const read::FileReader& /*file*/, int64_t /*size*/) override {
    here_ = pending_.here.Finish();
    there_ = pending_.there.Finish();
    pending_ = {};
    Needs needs{here_.KeyFields(), here_.needs_positions() || there_.needs_positions(),
                !contrast_.shares_keys};
    std::ranges::move(there_.KeyFields(), std::back_inserter(needs.fields));
    if (contrast_.shares_keys && contrast_.both_ways) there_.by_key = here_.by_key;
    return needs;
  }

  bool RulesOut(RowSpan rows, runtime::Recorder& /*recorder*/) override {
    constexpr int64_t kRowsAtOnce = 1 << 16;
    if (!contrast_.shares_keys) return false;
    const auto live = [](const FileDeletes& deletes, RowSpan some) {
      read::RowFlags keep(some.count, 1);
      for (const auto& set : deletes.by_position) set.positions->Apply(some.first, keep);
      return keep;
    };
    for (int64_t first = rows.first; first < rows.end(); first += kRowsAtOnce) {
      const RowSpan some{first, std::min(kRowsAtOnce, rows.end() - first)};
      const read::RowFlags here = live(here_, some);
      const read::RowFlags there = live(there_, some);
      if (contrast_.both_ways ? here != there
                              : !std::ranges::equal(here, there, std::less_equal())) {
        return false;
      }
    }
    return true;
  }

  // Leaves in the window's `marks` the rows that are live in the other snapshot.
  Result<read::Selection> Select(read::Window& window) override {
    window.ApplyPositions(here_, window.keep);
    ARROW_RETURN_NOT_OK(window.ApplyKeys(here_.by_key, window.keep));
    window.ApplyPositions(there_, window.marks);
    ARROW_RETURN_NOT_OK(window.ApplyKeys(there_.by_key, window.marks));
    const uint8_t both_ways = contrast_.both_ways ? 1 : 0;
    std::ranges::transform(window.keep, window.marks, window.keep.begin(),
                           [both_ways](uint8_t here, uint8_t there) {
                             return static_cast<uint8_t>((here ^ there) & (here | both_ways));
                           });
    const int64_t unchanged = std::ranges::count(window.keep, 0);
    window.removed = {.otherwise = unchanged, .seconds = window.removed.seconds};
    if (unchanged == window.rows().count) return read::Selection::None(unchanged);
    ARROW_RETURN_NOT_OK(window.ApplyFilter(window.keep));
    return window.Kept();
  }

  Result<read::ArrayPtr> ExtraColumn(const read::Window& window,
                                     const read::Selection& selected) override {
    if (!contrast_.both_ways) return nullptr;
    read::RowFlags live(selected.count);
    for (int64_t i = 0; i < selected.count; ++i) live[i] = window.marks[selected[i]];
    ARROW_ASSIGN_OR_RAISE(auto bits, read::PackBits(live));
    return read::MakeLeaf(arrow::boolean(), {selected.count}, {std::move(bits)});
  }

 private:
  const Contrast contrast_;
  BothPending pending_;
  FileDeletes here_;
  FileDeletes there_;
};

// Equal bounds are not enough: both may be cut to a start that many paths have.
bool HasDeletesThatMayMiss(const task::ScanTask& task) {
  const std::string& path = task.file->path;
  return std::ranges::any_of(task.deletes, [&](const format::ContentFilePtr& file) {
    if (file->referenced_data_file == path) return false;
    const format::ColumnMetrics* paths = file->FindMetrics(format::kDeletePathColumnId);
    return paths == nullptr || (paths->lower_bound != path && paths->upper_bound != path);
  });
}

read::PositionSet AllPositions(const read::PendingDeletes& deletes) {
  read::PositionSet all;
  for (const FileDeletes::ByPosition& part : deletes.Finish().by_position) all.Add(*part.positions);
  return all;
}

// A position delete file without exact path bounds is listed for many data files that it has
// nothing for. So this first loads the delete files that differ, and opens the file only if they
// do.
class ProbingUnit final : public stream::Unit {
 public:
  ProbingUnit(stream::UnitPtr file, read::DeleteLoader& loader, task::ScanTask here,
              task::ScanTask there)
      : file_(std::move(file)), loader_(loader), here_(std::move(here)), there_(std::move(there)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (++steps_ == 1) {
      ARROW_RETURN_NOT_OK(pending_.Request(loader_, here_, there_));
      return stream::Wait{.shared = pending_.TakeWorks()};
    }
    if (steps_ == 2 && FindsNoChange()) return stream::Done{};
    return file_->Advance(std::move(fetched));
  }
  const std::string& name() const override { return file_->name(); }

 private:
  bool FindsNoChange() const {
    read::PositionSet here = AllPositions(pending_.here);
    const read::PositionSet there = AllPositions(pending_.there);
    if (here.size() != there.size()) return false;
    here.Add(there);
    return here.size() == there.size();
  }

  const stream::UnitPtr file_;
  read::DeleteLoader& loader_;
  const task::ScanTask here_;
  const task::ScanTask there_;
  // Kept to the end, so that the file finds them loaded.
  BothPending pending_;
  int64_t steps_ = 0;
};

}  // namespace

Result<read::KeyedUnit> MakeContrastUnit(read::TaskUnits& units, task::ScanTask task,
                                         Contrast contrast, task::DeleteDifference& difference) {
  const auto with_unshared_positions = [&](task::ScanTask own, const task::ScanTask& other) {
    own.deletes =
        difference.Without(own.deletes.OfKind(format::Content::kPositionDeletes), other.deletes);
    return own;
  };
  task::ScanTask there = with_unshared_positions(contrast.other, task);
  // One way, the task's own deletes can only take rows from the result.
  task::ScanTask here = with_unshared_positions(task, contrast.both_ways ? contrast.other : task);
  // Where the file will be opened in any case, probing would only add a round trip.
  const bool probes =
      contrast.shares_keys && (HasDeletesThatMayMiss(here) || HasDeletesThatMayMiss(there));
  ARROW_ASSIGN_OR_RAISE(
      read::KeyedUnit file,
      units.UnitFor(std::move(task), std::make_shared<ChangedRows>(std::move(contrast))));
  if (probes) {
    file.unit = std::make_unique<ProbingUnit>(std::move(file.unit), units.deletes(),
                                              std::move(here), std::move(there));
  }
  return file;
}

}  // namespace calve::changes

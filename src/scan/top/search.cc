#include "scan/top/search.h"

#include <algorithm>
#include <deque>

#include "scan/top/contender.h"
#include "task/statistics.h"

namespace calve::scan::top {
namespace {

// Each wave costs a round trip or two, and each file too many costs its keys.
constexpr size_t kWaveGrowth = 16;

// Opens files in waves, the best first. A wave starts once the last has ended, and takes only the
// files that could still place, so how many are opened at most does not depend on timing.
class Search {
 public:
  Search(Run run, const std::vector<task::ScanTask>& tasks, const SortOrder& order, int64_t count)
      : run_(std::move(run)),
        tasks_(tasks),
        order_(order),
        leaders_(order, count),
        progress_(tasks.size()),
        trusts_manifests_(run_.context->prune) {}

  Result<std::vector<Candidate>> Find() {
    ARROW_RETURN_NOT_OK(SearchWhatIsLeft());
    std::vector<Candidate> winners = leaders_.Sorted();
    const auto belies_its_manifest = [&](const Candidate& row) {
      return !order_.MayHold(tasks_[row.place.first], order_.Before(row.keys, true));
    };
    if (!trusts_manifests_ || std::ranges::none_of(winners, belies_its_manifest)) return winners;
    // Whatever wrote those bounds may have written the ones that ruled other files out.
    trusts_manifests_ = false;
    ARROW_RETURN_NOT_OK(SearchWhatIsLeft());
    return leaders_.Sorted();
  }

 private:
  Status SearchWhatIsLeft() {
    for (const size_t task : order_.BestFirst(tasks_)) {
      if (!progress_[task].is_done()) waiting_.push_back(task);
    }
    return RunPass(run_, [this](read::TaskUnits& units,
                                stream::Stream& stream) { return FeedWaves(units, stream); })
        .status();
  }

  Status FeedWaves(read::TaskUnits& units, stream::Stream& stream) {
    narrow_ = [this, &units] {
      // A unit would hold the filter against any metrics that its task has.
      const auto cutoff = order_.measures_every_key() ? leaders_.cutoff() : nullptr;
      if (cutoff) units.Narrow(cutoff->not_after);
    };
    narrow_();
    size_t size = trusts_manifests_ ? 1 : tasks_.size();
    for (bool is_first = trusts_manifests_;; is_first = false) {
      const std::vector<size_t> wave = TakeWave(size);
      for (const size_t task : wave) {
        if (!stream.WaitForRoom()) return Status::OK();
        ARROW_ASSIGN_OR_RAISE(read::KeyedUnit unit, UnitFor(task, units, is_first));
        unit.unit = run_.openings->Through(task, std::move(unit.unit));
        units.queue().Add(std::move(unit), stream);
      }
      const bool is_last = waiting_.empty() && !is_first;
      units.queue().Flush(stream, is_last);
      if (is_last || !stream.WaitUntilIdle()) return Status::OK();
      for (const size_t task : wave) {
        if (is_first && !progress_[task].put_off.empty()) waiting_.push_front(task);
      }
      // A first file that falls short is mostly made up for by its neighbours.
      size = is_first && !leaders_.cutoff() ? 2 : kWaveGrowth * wave.size();
    }
  }

  // More than `size`, where fewer could not give a cutoff.
  std::vector<size_t> TakeWave(size_t size) {
    const std::shared_ptr<const Cutoff> cutoff = leaders_.cutoff();
    if (cutoff && trusts_manifests_) {
      std::erase_if(waiting_, [&](size_t task) {
        return !order_.MayHold(tasks_[task], cutoff->From({task, 0}));
      });
    }
    std::vector<size_t> wave;
    while (!waiting_.empty() && (wave.size() < size || (!cutoff && promised_ < leaders_.count()))) {
      wave.push_back(waiting_.front());
      waiting_.pop_front();
      const int64_t rows = tasks_[wave.back()].file->record_count;
      promised_ = task::SaturatingAdd(promised_, rows < 0 ? leaders_.count() : rows);
    }
    return wave;
  }

  Result<read::KeyedUnit> UnitFor(size_t place, read::TaskUnits& units, bool may_put_off) {
    task::ScanTask task = tasks_[place];
    task.context = run_.context;
    if (!trusts_manifests_ && run_.context->prune) {
      auto file = std::make_shared<format::ContentFile>(*task.file);
      file->metrics.clear();
      task.file = std::move(file);
    }
    return units.UnitFor(std::move(task),
                         MakeContender({leaders_, place, progress_[place], may_put_off, narrow_,
                                        *run_.execution.recorder}));
  }

  const Run run_;
  const std::vector<task::ScanTask>& tasks_;
  const SortOrder& order_;
  Leaders leaders_;
  std::vector<Progress> progress_;
  // During a pass, the rest is the feeder's.
  bool trusts_manifests_;
  std::function<void()> narrow_;
  std::deque<size_t> waiting_;
  int64_t promised_ = 0;
};

}  // namespace

Result<std::vector<Candidate>> FindWinners(Run run, const std::vector<task::ScanTask>& tasks,
                                           const SortOrder& order, int64_t count) {
  auto without_columns = std::make_shared<task::ScanContext>(*run.context);
  without_columns->projection.clear();
  run.context = std::move(without_columns);
  return Search(std::move(run), tasks, order, count).Find();
}

}  // namespace calve::scan::top

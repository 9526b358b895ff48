#include "read/row_selector.h"

#include <algorithm>
#include <utility>

namespace calve::read {
namespace {

class LiveRows final : public RowSelector {
 public:
  std::vector<WantedKeysPtr> WantKeys(const task::ScanTask& task) override {
    keys_ = WantedKeys::Of(task);
    return {keys_};
  }

  Result<Requested> Request(const task::ScanTask& task, DeleteLoader* loader) override {
    if (!task.deletes.empty())
      ARROW_RETURN_NOT_OK(loader->Request(task, keys_.get()).Value(&pending_));
    return Requested{std::exchange(pending_.works, {})};
  }

  Result<Works> Settle(const FileReader& file) override { return pending_.Settle(&file); }

  Result<Needs> Prepare(const FileReader& /*file*/, int64_t /*size*/) override {
    deletes_ = std::exchange(pending_, {}).Finish();
    return Needs{deletes_.KeyFields(), deletes_.needs_positions()};
  }

  bool RulesOut(RowSpan rows, runtime::Recorder& recorder) override {
    for (const auto& [positions, is_vector] : deletes_.by_position) {
      if (!positions->Covers(rows)) continue;
      recorder.Add(&Metrics::rows_scanned, rows.count);
      recorder.Add(is_vector ? &Metrics::rows_removed_by_deletion_vectors
                             : &Metrics::rows_removed_by_position_deletes,
                   rows.count);
      return true;
    }
    return false;
  }

  // The cheapest test first, so that a later one may have nothing left to decode for.
  Result<Selection> Select(Window& window) override {
    const auto overlaps = [&](const auto& set) { return set.positions->Overlaps(window.rows()); };
    if (window.filter()->op == expr::Op::kTrue && deletes_.by_key.empty() &&
        std::ranges::none_of(deletes_.by_position, overlaps)) {
      return Selection::All(window.rows().count);
    }
    window.ApplyPositions(deletes_, window.keep);
    ARROW_RETURN_NOT_OK(window.ApplyFilter(window.keep));
    ARROW_RETURN_NOT_OK(window.ApplyKeys(deletes_.by_key, window.keep));
    return window.Kept();
  }

 private:
  WantedKeysPtr keys_;
  PendingDeletes pending_;
  FileDeletes deletes_;
};

}  // namespace

std::shared_ptr<RowSelector> SelectLiveRows() { return std::make_shared<LiveRows>(); }

}  // namespace calve::read

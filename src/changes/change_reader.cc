#include "base/source_reader.h"
#include "changes/change_run.h"
#include "scan/state.h"

namespace calve::changes {
namespace {

// It is never narrowed: a row that is passed over could be the one that cancels another.
class ChangeSource final : public BatchSource {
 public:
  ChangeSource(const std::shared_ptr<const ChangesState>& state, const ReadOptions& options)
      : snapshot_id_(state->to.context->snapshot_id),
        execution_(state->table.state().NewExecution()),
        run_(state, execution_, options) {}

  Result<BatchPtr> Next() override { return run_.Next(); }
  void Cancel() override { run_.Cancel(); }

  Metrics metrics() const override {
    Metrics metrics = execution_.recorder->Read();
    run_.Report(metrics);
    metrics.snapshot_id = snapshot_id_;
    metrics.peak_memory = execution_.memory->peak();
    return metrics;
  }

 private:
  const std::optional<int64_t> snapshot_id_;
  const stream::Execution execution_;
  ChangeRun run_;
};

}  // namespace

std::shared_ptr<Reader> MakeChangeReader(const std::shared_ptr<const ChangesState>& state,
                                         const ReadOptions& options) {
  return std::make_shared<SourceReader>(state->shape.output_schema,
                                        std::make_shared<ChangeSource>(state, options));
}

}  // namespace calve::changes

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "changes/changed_files.h"
#include "changes/comparison.h"
#include "changes/digest_unit.h"
#include "changes/state.h"
#include "read/task_units.h"
#include "stream/stream.h"

namespace calve::changes {

/// All that one execution holds. It plans, and then runs a stream for each step of a `Comparison`:
/// the side with fewer rows is held, and the other passes it.
///
/// `Next` is for one thread at a time, and not after a failure. The rest is thread-safe.
class ChangeRun {
 public:
  ChangeRun(std::shared_ptr<const ChangesState> state, stream::Execution execution,
            const ReadOptions& options);

  /// Null at the end.
  Result<BatchPtr> Next();
  void Cancel();
  /// Sets the figures that the execution's recorder lacks, or has of more than the changed files.
  void Report(Metrics& metrics) const;

 private:
  enum class Stage : uint8_t { kPlanning, kHolding, kPassing, kNetting, kPairing, kEnded };

  bool reads_files() const { return stage_ == Stage::kHolding || stage_ == Stage::kPassing; }
  Status StartNextStage();
  Status Plan();
  Status AddFiles(std::vector<ChangedFile> files, const Digest& digest, stream::Stream& stream);
  Status Fill(Stage stage, stream::Stream& stream);
  void AddStreamFigures(Metrics& metrics) const;

  const std::shared_ptr<const ChangesState> state_;
  const stream::Execution execution_;
  const ReadOptions options_;
  const int threads_;
  const int draining_threads_;
  std::stop_source stop_;

  ChangedFiles files_;
  runtime::Reservation files_memory_;
  Sign passing_sign_ = 1;
  std::optional<read::TaskUnits> units_;
  std::optional<Comparison> comparison_;

  /// Guards the rest against the other threads; `Next` reads them without it.
  mutable std::mutex mutex_;
  Stage stage_ = Stage::kPlanning;
  /// Of the plan, and of the streams that have ended.
  Metrics figures_;
  /// Last, since its units refer to the comparison.
  std::unique_ptr<stream::Stream> stream_;
};

}  // namespace calve::changes

#pragma once

#include <memory>

#include "calve/follow.h"
#include "cli/command.h"

namespace calve::cli {

/// Where a follower's steps go, one after the other. For the main thread.
class StepSink {
 public:
  virtual ~StepSink() = default;

  /// Whether a step that fails leaves nothing behind.
  virtual bool is_atomic() const = 0;
  /// Before the first step.
  virtual Status Resume(const Follower& /*follower*/) { return Status::OK(); }
  /// Once it returns, the step's rows are safe. After a failure of the reader's, it can go on.
  virtual Status Write(const Step& step, Reader& rows) = 0;
  /// Ends the output. Where no step came, `schema` is for an empty result, unless it is null.
  virtual Status Finish(const std::shared_ptr<arrow::Schema>& /*schema*/) { return Status::OK(); }
};

/// A folder with a folder for each step, or else a pipe.
arrow::Result<std::unique_ptr<StepSink>> OpenStepSink(Supervisor& supervisor,
                                                      const OutputArguments& output,
                                                      const ExecutionArguments& execution);

}  // namespace calve::cli

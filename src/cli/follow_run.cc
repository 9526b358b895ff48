#include "cli/follow_run.h"

#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/durable.h"
#include "cli/delivery.h"
#include "cli/step_sink.h"
#include "cli/supervisor.h"

namespace calve::cli {
namespace {

// Whether the checkpoint may forget a step that failed: nobody has seen any of its rows.
bool LeftNoTrace(const Step& step, const Reader& reader, bool is_atomic) {
  return is_atomic || (!step.is_repeat() && reader.metrics().rows == 0);
}

// One result, in a file or a pipe.
Status CatchUpOnce(const Follower& follower, Delivery& delivery, const std::string& path,
                   const ReadOptions& read) {
  const bool is_staged = delivery.is_staged();
  if (is_staged) ARROW_RETURN_NOT_OK(follower.Forget());
  ARROW_ASSIGN_OR_RAISE(const Step step, follower.CatchUp());
  ARROW_ASSIGN_OR_RAISE(const auto reader, step.changes().Read(read));
  delivery.Follow(reader);
  if (const Status sent = delivery.SendRows(reader); !sent.ok()) {
    return LeftNoTrace(step, *reader, is_staged) ? sent & follower.Forget() : sent;
  }
  if (is_staged) {
    const std::filesystem::path file = std::filesystem::canonical(path);
    ARROW_RETURN_NOT_OK(MakeDurable(file) & MakeDurable(file.parent_path()));
  } else if (delivery.is_standard_output()) {
    // It fails for all but a file.
    fsync(STDOUT_FILENO);
  }
  return step.Commit();
}

class StepLoop {
 public:
  StepLoop(Supervisor& supervisor, Follower follower, StepSink& sink,
           const ExecutionArguments& execution, std::stop_token stop)
      : supervisor_(supervisor),
        follower_(std::move(follower)),
        sink_(sink),
        execution_(execution),
        stop_(std::move(stop)) {}

  // To the end of the steps, or to a stop.
  Status Run() {
    ARROW_RETURN_NOT_OK(sink_.Resume(follower_));
    while (!stop_.stop_requested()) {
      const arrow::Result<std::optional<Step>> step = follower_.Next(stop_);
      if (step.status().IsCancelled() || (step.ok() && !*step)) break;
      // Between steps, the output is whole whatever has failed.
      if (!step.ok()) return step.status() & sink_.Finish(nullptr);
      ARROW_RETURN_NOT_OK(Take(**step));
    }
    return sink_.Finish(follower_.schema());
  }

  const Metrics& metrics() const { return metrics_; }

 private:
  Status Take(const Step& step) {
    ARROW_ASSIGN_OR_RAISE(const auto reader, step.changes().Read(execution_.read));
    if (execution_.show_progress) supervisor_.progress().Follow(reader);
    const auto is_traceless = [&] { return LeftNoTrace(step, *reader, sink_.is_atomic()); };
    // A stop lets a step end whose rows a pipe has begun to get.
    const std::stop_callback cancel(stop_, [&] {
      if (sink_.is_atomic() || reader->metrics().rows == 0) reader->Cancel();
    });
    const Status written = sink_.Write(step, *reader);
    supervisor_.progress().Hide();
    if (written.ok()) {
      Metrics sum = reader->metrics();
      sum.AddEarlier(metrics_);
      metrics_ = sum;
      return step.Commit();
    }
    // A reader repeats a failure of its own, and else it is now cancelled.
    reader->Cancel();
    const bool is_the_readers = reader->NextNumbered().status().code() == written.code();
    if (is_traceless()) ARROW_RETURN_NOT_OK(follower_.Forget());
    if (written.IsCancelled() && (is_traceless() || reader->metrics().rows == 0)) {
      return Status::OK();
    }
    return is_the_readers && !stop_.stop_requested() ? follower_.Retry(written) : written;
  }

  Supervisor& supervisor_;
  const Follower follower_;
  StepSink& sink_;
  const ExecutionArguments& execution_;
  const std::stop_token stop_;
  Metrics metrics_{.planning_finished = true};
};

std::stop_token StopOnSignal(Supervisor& supervisor) {
  const std::stop_source stop;
  std::thread([source = stop, request = supervisor.CatchStopRequest()]() mutable {
    request.wait();
    source.request_stop();
  }).detach();
  return stop.get_token();
}

}  // namespace

Status RunFollower(Supervisor& supervisor, const std::function<arrow::Result<Table>()>& open_table,
                   const FollowOptions& options, const OutputArguments& output,
                   const ExecutionArguments& execution) {
  const auto open = [&]() -> arrow::Result<Follower> {
    ARROW_ASSIGN_OR_RAISE(const Table table, open_table());
    return Follower::Open(table, options);
  };
  if (!options.interval && !OutputFolder::IsNamedBy(output.path)) {
    ARROW_ASSIGN_OR_RAISE(Delivery delivery, Delivery::Open(supervisor, output, execution));
    ARROW_ASSIGN_OR_RAISE(const Follower follower, open());
    return CatchUpOnce(follower, delivery, output.path, execution.read);
  }
  ARROW_ASSIGN_OR_RAISE(const auto sink, OpenStepSink(supervisor, output, execution));
  OutputFile* metrics_file = nullptr;
  if (execution.metrics_path) {
    ARROW_ASSIGN_OR_RAISE(metrics_file, supervisor.Open(*execution.metrics_path));
  }
  ARROW_ASSIGN_OR_RAISE(Follower follower, open());
  StepLoop loop(supervisor, std::move(follower), *sink, execution,
                options.interval ? StopOnSignal(supervisor) : std::stop_token());
  ARROW_RETURN_NOT_OK(loop.Run());
  if (metrics_file == nullptr) return Status::OK();
  return supervisor.Complete(*metrics_file, loop.metrics().ToJson() + '\n');
}

}  // namespace calve::cli

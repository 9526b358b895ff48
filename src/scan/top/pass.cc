#include "scan/top/pass.h"

#include <thread>

#include "runtime/cancellation.h"

namespace calve::scan::top {
namespace {

Result<std::vector<stream::Item>> Drain(stream::Stream& stream) {
  std::vector<stream::Item> items;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Item> item, stream.Next());
    if (!item) return items;
    items.push_back(std::move(*item));
  }
}

}  // namespace

Result<std::vector<stream::Item>> RunPass(const Run& run, const Feed& feed) {
  // The caller's batch size is for the few rows that it gets.
  ReadOptions decoding = run.options;
  decoding.batch_size = ReadOptions().batch_size;
  decoding.compact_arrays = false;
  ARROW_ASSIGN_OR_RAISE(
      read::TaskUnits units,
      read::TaskUnits::Make(run.execution, run.context, decoding, /*keeps_order=*/false));
  const int threads = decoding.threads > 0 ? decoding.threads : run.execution.resources->threads;
  stream::Stream stream(run.execution,
                        {.threads = threads, .helpers = threads - 1, .depth = decoding.open_ahead});
  const std::stop_callback cancel(run.stop, [&] { stream.Fail(runtime::CancelledStatus()); });
  const std::jthread feeder([&] {
    const Status status = Guarded([&] { return feed(units, stream); });
    status.ok() ? stream.Close() : stream.Fail(status);
  });
  Result<std::vector<stream::Item>> items = Guarded([&] { return Drain(stream); });
  if (!items.ok()) stream.Fail(items.status());

  const stream::StreamTimes times = stream.times();
  run.execution.recorder->Update([&](Metrics& metrics) {
    times.AddTo(metrics);
    metrics.files_finished = metrics.files;
  });
  return items;
}

}  // namespace calve::scan::top

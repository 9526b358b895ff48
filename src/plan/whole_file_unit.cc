#include "plan/whole_file_unit.h"

#include <arrow/buffer.h>

#include <utility>

namespace calve::plan {

WholeFileUnit::WholeFileUnit(const std::string& uri, std::optional<int64_t> recorded_size,
                             stream::Execution execution, std::shared_ptr<stream::SharedWork> also)
    : execution_(std::move(execution)),
      bytes_(uri, recorded_size.value_or(0), execution_.store->Hints(uri)),
      also_(std::move(also)) {}

Result<stream::Step> WholeFileUnit::Advance(std::vector<io::ReadResult> fetched) {
  if (file_) {
    const auto timer = execution_.Time(&Metrics::time_elapsed_planning);
    return Continue();
  }
  bytes_.Add(std::move(fetched));
  if (std::optional<stream::Wait> wait = bytes_.WantAll()) {
    if (also_) wait->shared.push_back(also_);
    wait->cacheable = true;
    return std::move(*wait);
  }
  ARROW_ASSIGN_OR_RAISE(file_, bytes_.Get({0, bytes_.size()}));
  const auto timer = execution_.Time(&Metrics::time_elapsed_planning);
  return Open(std::string_view(*file_));
}

}  // namespace calve::plan

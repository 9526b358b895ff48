#include "changes/lookout.h"

#include <algorithm>

#include "base/backoff.h"
#include "catalog/name.h"
#include "runtime/stoppably.h"
#include "scan/state.h"

namespace calve::changes {
namespace {

// A small look can miss that a table was made anew, or that a catalog took it over.
constexpr std::chrono::minutes kBetweenFullLooks{10};
// A missing or damaged file may be one that is being written, but not for this many tries.
constexpr int kMostLastingFailures = 6;
constexpr double kFirstPauseSeconds = 0.1;
constexpr double kLongestPauseSeconds = 30;

using Sight = Result<std::optional<Table>>;

Sight LookAt(const Table& table, int64_t turn, bool in_full) {
  const scan::TableState& state = table.state();
  if (!state.renewal) return std::nullopt;
  if (!in_full) {
    ARROW_ASSIGN_OR_RAISE(const bool is_current, state.renewal->is_current(state.resources, turn));
    if (is_current) return std::nullopt;
  }
  ARROW_ASSIGN_OR_RAISE(catalog::OpenedTable opened,
                        state.renewal->reopen(state.resources, in_full));
  return scan::WithHistory(
      scan::TableState::AsTable(scan::MakeTableState(state.resources, std::move(opened))));
}

Sight LookWhenDue(const Table& table, int64_t turn, bool in_full,
                  std::chrono::steady_clock::time_point due, const std::stop_token& stop) {
  if (!Pause(due - std::chrono::steady_clock::now(), stop)) return runtime::CancelledStatus();
  // Opening a table cannot be cancelled, and may wait out an outage.
  return runtime::Stoppably([=] { return LookAt(table, turn, in_full); }, stop);
}

}  // namespace

Result<std::optional<Table>> Lookout::Look(const std::stop_token& stop) {
  while (true) {
    const Clock::time_point start = std::max(due_, Clock::now());
    const bool in_full = failures_ > 0 || (turn_ > 0 && start - opened_at_ > kBetweenFullLooks);
    Sight sight = LookWhenDue(table_, turn_, in_full, start, stop);
    if (sight.status().IsCancelled()) return sight;
    if (!sight.ok()) {
      ARROW_RETURN_NOT_OK(NoteFailure(sight.status()));
      continue;
    }
    ++turn_;
    if (in_full) opened_at_ = start;
    due_ = start + interval_.value_or(std::chrono::milliseconds(0));
    return sight;
  }
}

Status Lookout::NoteFailure(const Status& failure) {
  if (!interval_) return failure;
  // Access that is denied may be granted again, or a file of keys renewed.
  const bool may_pass =
      failure.IsIOError() && !io::IsNotFound(failure) && !catalog::IsNotInCatalog(failure);
  if (!may_pass && ++lasting_failures_ >= kMostLastingFailures) return failure;
  if (failures_++ == 0) Tell(failure.message() + "; trying again");
  const std::chrono::duration<double> pause(
      BackoffSeconds(failures_, kFirstPauseSeconds, kLongestPauseSeconds));
  due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(pause);
  return Status::OK();
}

void Lookout::NoteSuccess() {
  if (failures_ > 0) Tell("the table can be followed again");
  failures_ = lasting_failures_ = 0;
}

void Lookout::Tell(const std::string& line) const { table_.state().resources->on_outage(line); }

}  // namespace calve::changes

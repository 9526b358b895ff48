#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "base/status.h"
#include "calve/table.h"

namespace calve::changes {

/// Looks for a table's later states, paces the looks, and waits out failures. For one thread at a
/// time.
class Lookout {
 public:
  /// Without an interval, the first failure is final.
  Lookout(Table table, std::optional<std::chrono::milliseconds> interval)
      : table_(std::move(table)), interval_(interval) {}

  const Table& table() const { return table_; }
  void MoveTo(Table table) { table_ = std::move(table); }

  /// Waits until a look is due. Gives the table as it is now, or nothing if it has not changed.
  Result<std::optional<Table>> Look(const std::stop_token& stop);

  /// Has the next look open the table anew, with new credentials, after a pause that grows. Gives
  /// `failure` back if it has lasted, and is not of a kind that passes.
  Status NoteFailure(const Status& failure);
  void NoteSuccess();

 private:
  using Clock = std::chrono::steady_clock;

  /// To the runtime's `on_outage`.
  void Tell(const std::string& line) const;

  Table table_;
  const std::optional<std::chrono::milliseconds> interval_;
  int64_t turn_ = 0;
  Clock::time_point due_ = Clock::now();
  Clock::time_point opened_at_ = Clock::now();
  // In a row.
  int failures_ = 0;
  int lasting_failures_ = 0;
};

}  // namespace calve::changes

#pragma once

#include <ankerl/unordered_dense.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "check/attempt.h"
#include "format/content_file.h"
#include "runtime/memory.h"

namespace calve::check {

/// One delete file or deletion vector, and what has been learnt of it.
class DeleteFile {
 public:
  explicit DeleteFile(format::ContentFilePtr described) : file(std::move(described)) {}

  /// These are thread-safe. A file may be read more than once, and its first failure stands. The
  /// counts of rows come first, and join the next outcome.
  void SetRows(std::optional<int64_t> Outcome::* count, std::optional<int64_t> rows);
  void SetOutcome(Outcome outcome);
  std::optional<Outcome> outcome() const;

  const format::ContentFilePtr file;
  /// Whether it deletes a row of a live data file, be it one that another deletes too.
  std::atomic<bool> matched = false;

  // For the thread that leads the check.
  /// Whether it was found to apply to a live data file.
  bool applies = false;
  /// Whether one of those files could not be held against it.
  bool in_doubt = false;
  /// The outcome's `failure.ok()` when it was last put in the report.
  std::optional<bool> reported_ok;

 private:
  mutable std::mutex mutex_;
  Outcome counts_;
  std::optional<Outcome> outcome_;
};

/// The delete files of a snapshot, each once, in the order in which they came. They stay where they
/// are, and count against the memory budget. For one thread, but for `Find`.
class DeleteFiles {
 public:
  explicit DeleteFiles(std::shared_ptr<runtime::MemoryAccount> memory)
      : memory_(std::move(memory), 0) {}

  /// The one at this path and offset, and whether it is new.
  std::pair<DeleteFile*, bool> Add(const format::ContentFilePtr& file);
  /// `described` is the `file` of one of them.
  DeleteFile& Find(const format::ContentFile& described) const;

  std::deque<DeleteFile>& all() { return all_; }

 private:
  std::deque<DeleteFile> all_;
  ankerl::unordered_dense::map<std::string, DeleteFile*> by_name_;
  /// Held to change `by_address_`, and by other threads to read it.
  mutable std::mutex mutex_;
  ankerl::unordered_dense::map<const format::ContentFile*, DeleteFile*> by_address_;
  runtime::Reservation memory_;
};

}  // namespace calve::check

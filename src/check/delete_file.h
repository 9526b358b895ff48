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
#include "task/delete_checklist.h"
#include "task/scan_context.h"

namespace calve::check {

/// One delete file or deletion vector, and what has been learnt of it.
class DeleteFile {
 public:
  /// `failures` counts the files that have failed.
  DeleteFile(format::ContentFilePtr described, std::atomic<int64_t>& failures)
      : file(std::move(described)), failures_(failures) {}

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
  std::atomic<int64_t>& failures_;
  mutable std::mutex mutex_;
  Outcome counts_;
  std::optional<Outcome> outcome_;
};

/// The delete files of a snapshot, each once, in the order in which they came. They stay where they
/// are, and count against the memory budget. For one thread, but for the const members.
class DeleteFiles {
 public:
  explicit DeleteFiles(std::shared_ptr<runtime::MemoryAccount> memory)
      : memory_(std::move(memory), 0) {}

  /// The one at this path and offset, and whether it is new.
  std::pair<DeleteFile*, bool> Add(const format::ContentFilePtr& file);
  /// Lets `Find` know `one` by this description too.
  void AddAlias(const format::ContentFilePtr& described, DeleteFile& one);
  /// `described` is the `file` of one of them, or an alias.
  DeleteFile& Find(const format::ContentFile& described) const;

  /// Whether each has been read, and had no fault.
  bool AreSound(const task::DeleteList& list, const task::ScanContext& context) const;
  task::DeleteList WithoutFailed(const task::DeleteList& list) const;

  std::deque<DeleteFile>& all() { return all_; }

 private:
  std::deque<DeleteFile> all_;
  ankerl::unordered_dense::map<std::string, DeleteFile*> by_name_;
  /// Held to change `by_address_`, and by other threads to read it.
  mutable std::mutex mutex_;
  ankerl::unordered_dense::map<const format::ContentFile*, DeleteFile*> by_address_;
  std::vector<format::ContentFilePtr> aliases_;
  runtime::Reservation memory_;

  std::atomic<int64_t> failures_ = 0;
  /// Guards the files that were found sound, and how many had failed by then.
  mutable std::mutex sound_mutex_;
  mutable task::DeleteChecklist sound_;
  mutable int64_t failures_seen_ = 0;
};

}  // namespace calve::check

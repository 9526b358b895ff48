#pragma once

#include <arrow/result.h>
#include <termios.h>

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calve/output.h"
#include "calve/runtime.h"
#include "cli/arguments.h"
#include "cli/progress.h"

namespace calve::cli {

/// The same failure, marked as the caller's misuse of the command line: exit status 2.
Status Misuse(const Status& status);

/// Each line made safe for a terminal and ended; all but the first start with `indent`.
std::string PrintableLines(std::string_view text, std::string_view indent);

/// Ends the process, at once and leaving no partial file: when the command is done, on a signal,
/// or when an output loses its reader. A thread of its own watches for the last two, so they work
/// whatever the command is waiting on.
///
/// There is one in a process, and it is never destroyed. For the main thread, unless marked.
class Supervisor {
 public:
  Status Start();

  /// Each lives until the process ends, and is discarded then unless it was committed.
  arrow::Result<OutputFile*> Open(const std::string& path);
  /// With a `name`, that folder within `path`. It takes the place of the last one.
  arrow::Result<OutputFolder*> OpenFolder(const std::string& path, const std::string& name = {});
  /// Writes the last of `file`, and commits it.
  Status Complete(OutputFile& file, std::string_view last_bytes = {});
  /// Writes all that standard output is to get.
  Status Print(std::string_view text);
  /// Call it before an output's last write: a reader may leave as soon as it has had that.
  void ExpectReadersToLeave() { watch_readers_ = false; }
  /// Has a folder removed, with what it holds, however the process ends.
  void RemoveAtEnd(std::string folder);

  /// A runtime that, like whatever is given to `Keep`, is never torn down: that could mean waiting.
  const Runtime& StartRuntime(const RuntimeOptions& options);
  void Keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

  /// Ready on the next SIGTERM or SIGINT, which then leaves it to the command to end. Call it once.
  std::future<void> CatchStopRequest();

  /// Has SIGINT call `handler`, on another thread, and not end the process. Null undoes that, and
  /// waits for a call under way.
  void OnInterrupt(std::function<void()> handler);
  /// Has a signal that ends the process leave the terminal on standard input set as it is now.
  void RestoreTerminalAtEnd();

  Progress& progress() { return progress_; }
  /// One line on stderr. Thread-safe.
  void Notice(std::string_view text);

  /// Says on stderr what failed.
  void Report(const Status& failure);
  /// Reports a failure, and exits with the status that it calls for.
  [[noreturn]] void Exit(const Status& status);

 private:
  [[noreturn]] void Watch(int signals);
  [[noreturn]] void DieBy(int signal);
  void OnSignal(int signal);
  bool AnyReaderIsGone();
  /// The caller holds `files_mutex_`.
  void DiscardFiles();

  Progress progress_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::atomic<bool> watch_readers_ = true;
  std::atomic<bool> catches_stop_ = false;
  std::promise<void> stop_request_;
  std::mutex interrupt_mutex_;
  std::function<void()> on_interrupt_;
  /// Guards the rest.
  std::mutex files_mutex_;
  std::optional<termios> terminal_;
  std::vector<std::unique_ptr<OutputFile>> files_;
  std::vector<std::unique_ptr<OutputFolder>> output_folders_;
  std::vector<std::string> folders_;
};

}  // namespace calve::cli

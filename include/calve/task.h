#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calve/options.h"
#include "calve/reader.h"
#include "calve/runtime.h"

// Every free function here is thread-safe, and what it gives may outlive its arguments.
namespace calve {

namespace task {
struct ScanTask;
class TaskSource;
}  // namespace task

/// A byte range of one data file, with its deletes, its filter and all else that another process
/// needs to read it, except storage settings.
///
/// Immutable, cheap to copy and thread-safe.
class Task {
 public:
  /// Reads one task that calve or Java Iceberg wrote.
  static arrow::Result<Task> FromJson(std::string_view json);
  /// One line, which Java Iceberg 1.11 and later reads too.
  std::string ToJson() const;

  /// As the table records it, before any relocation.
  const std::string& uri() const;
  int64_t file_size() const;
  int64_t start() const;
  int64_t length() const;
  std::vector<std::string> delete_uris() const;

  /// For calve's own use.
  explicit Task(std::shared_ptr<const task::ScanTask> state) : state_(std::move(state)) {}
  const task::ScanTask& state() const { return *state_; }

 private:
  std::shared_ptr<const task::ScanTask> state_;
};

/// Tasks that are made as they are asked for. Copies of this handle share one position.
///
/// Call `Next` from one thread at a time, and `Cancel` from any.
class TaskStream {
 public:
  /// The tasks in local files of task lines or eager shards. The path `-` is standard input.
  static TaskStream FromFiles(std::vector<std::string> paths);

  /// The next few tasks, and none at the end. May block.
  arrow::Result<std::vector<Task>> Next();
  /// Makes a `Next` that is waiting return a Cancelled status.
  void Cancel();

  /// For calve's own use.
  explicit TaskStream(std::shared_ptr<task::TaskSource> source) : source_(std::move(source)) {}

 private:
  std::shared_ptr<task::TaskSource> source_;
};

/// What a worker adds to its tasks. Later releases may add members, so set them by name.
struct RunOptions {
  /// These relocations apply on top of the tasks' own.
  StorageOptions storage;
  ReadOptions read;
  /// Off, no statistic is used to skip rows, whatever the tasks say.
  bool prune = true;
};

/// Reads tasks with no catalog and no table metadata. They must agree in columns, limit and
/// relocations, as those of one scan do, and none may repeat another's rows. With no tasks, the
/// reader has no columns and no rows.
arrow::Result<std::shared_ptr<Reader>> RunTasks(const Runtime& runtime,
                                                const std::vector<Task>& tasks,
                                                const RunOptions& options = {});

/// The same for local files of task lines or shards; the path `-` is standard input. Blocks until
/// the first task or shard has arrived, and reads the others as they are needed. A blank file is
/// refused: `[]` stands for no tasks. With standard input, short batches are not joined.
arrow::Result<std::shared_ptr<Reader>> RunTaskFiles(const Runtime& runtime,
                                                    std::vector<std::string> paths,
                                                    const RunOptions& options = {});

}  // namespace calve

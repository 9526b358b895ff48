#include "calve/task.h"

#include <algorithm>
#include <iterator>

#include "scan/claims.h"
#include "scan/worker.h"
#include "task/task_json.h"
#include "task/task_source.h"

namespace calve {
namespace {

class ListedTasks final : public task::TaskSource {
 public:
  explicit ListedTasks(std::unique_ptr<scan::ShardFeed> feed) : feed_(std::move(feed)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    std::vector<task::ScanTask> tasks;
    while (tasks.empty() || feed_->ready()) {
      ARROW_ASSIGN_OR_RAISE(std::optional<task::Shard> shard, feed_->Next());
      if (!shard) break;
      if (shard->lazy) return Status::Invalid("a lazy shard lists no tasks; it can only be run");
      for (auto& group : shard->groups) std::ranges::move(group, std::back_inserter(tasks));
    }
    return tasks;
  }

  void Cancel() override { feed_->Cancel(); }

 private:
  const std::unique_ptr<scan::ShardFeed> feed_;
};

task::Shard NothingToRead() {
  auto context = std::make_shared<task::ScanContext>();
  context->schema = context->readable_schema = *format::Schema::Make({});
  task::Shard shard;
  shard.context = std::move(context);
  return shard;
}

}  // namespace

Result<Task> Task::FromJson(std::string_view json) {
  return Guarded([&]() -> Result<Task> {
    ARROW_ASSIGN_OR_RAISE(const JsonDocument document, JsonDocument::Parse(json));
    ARROW_ASSIGN_OR_RAISE(task::ScanTask parsed, task::TaskParser().Parse(document.root()));
    return Task(std::make_shared<const task::ScanTask>(std::move(parsed)));
  });
}

std::string Task::ToJson() const { return task::TaskToJson(*state_); }
const std::string& Task::uri() const { return state_->file->path; }
int64_t Task::file_size() const { return state_->file->file_size; }
int64_t Task::start() const { return state_->start; }
int64_t Task::length() const { return state_->length; }

std::vector<std::string> Task::delete_uris() const {
  std::vector<std::string> uris;
  uris.reserve(state_->deletes.size());
  for (const format::ContentFilePtr& file : state_->deletes) uris.push_back(file->path);
  return uris;
}

TaskStream TaskStream::FromFiles(std::vector<std::string> paths) {
  return TaskStream(std::make_shared<ListedTasks>(scan::FeedFromFiles(std::move(paths))));
}

Result<std::vector<Task>> TaskStream::Next() {
  return Guarded([&]() -> Result<std::vector<Task>> {
    ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> next, source_->Next());
    std::vector<Task> tasks;
    tasks.reserve(next.size());
    for (task::ScanTask& task : next)
      tasks.emplace_back(std::make_shared<const task::ScanTask>(std::move(task)));
    return tasks;
  });
}

void TaskStream::Cancel() { source_->Cancel(); }

Result<std::shared_ptr<Reader>> RunTasks(const Runtime& runtime, const std::vector<Task>& tasks,
                                         const RunOptions& options) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    task::Shard shard = NothingToRead();
    if (!tasks.empty()) shard.context = tasks.front().state().context;
    std::vector<task::ScanTask>& group = shard.groups.emplace_back();
    scan::Claims claims;
    for (const Task& task : tasks) {
      ARROW_RETURN_NOT_OK(claims.Add(task.state(), std::ssize(group)));
      group.push_back(task.state());
    }
    return scan::RunShards(runtime, std::move(shard), nullptr, options);
  });
}

Result<std::shared_ptr<Reader>> RunTaskFiles(const Runtime& runtime, std::vector<std::string> paths,
                                             const RunOptions& options) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    // Whoever writes the tasks may be waiting for the rows of those so far.
    RunOptions run = options;
    if (std::ranges::count(paths, "-") > 0) run.read.full_batches = false;
    std::unique_ptr<scan::ShardFeed> feed = scan::FeedFromFiles(std::move(paths));
    ARROW_ASSIGN_OR_RAISE(std::optional<task::Shard> first, feed->Next());
    return scan::RunShards(runtime, first ? *std::move(first) : NothingToRead(), std::move(feed),
                           run);
  });
}

}  // namespace calve

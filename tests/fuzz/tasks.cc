#include "calve/plan.h"
#include "harness.h"
#include "support/results.h"
#include "targets.h"
#include "task/object_splitter.h"
#include "task/shard.h"
#include "task/task_json.h"

// The input is a task file: tasks and shards, one after another or in an array.
namespace calve::fuzz {
namespace {

constexpr int64_t kPieces = 5;

void CheckPieces(const task::ScanTask& task) {
  int64_t end = task.start;
  for (const task::Range& range : task::SplitRange(task, task.length / kPieces + 1)) {
    Require(range.start == end && range.length >= 0, "a task's pieces follow each other");
    end += range.length;
  }
  Require(end - task.start == task.length, "a task's pieces cover it");
}

void CheckTask(const Task& task) {
  const std::string json = task.ToJson();
  const task::ScanTask& state = task.state();
  Require(test::Ok(Task::FromJson(json)).ToJson() == json, "a task survives its JSON");
  CheckPieces(state);
  std::ignore = CheckConstants(state);
  const auto shards = test::Ok(task::AssignTasks(state.context, {state}, {}));
  test::Ok(Shard::FromJson(task::ShardToJson(shards.front())));
}

void CheckShard(const Shard& shard) {
  // The first writing may spell a filter anew.
  const std::string json = test::Ok(Shard::FromJson(shard.ToJson())).ToJson();
  const task::Shard read =
      test::Ok(task::ShardFromJson(test::Ok(JsonDocument::Parse(json)).root()));
  Require(task::ShardToJson(read) == json, "a shard survives its JSON");
  std::ignore = shard.statistics();
  for (const FileGroup& group : shard.groups()) {
    if (group.empty()) continue;
    test::Ok(Task::FromJson(group.back().ToJson()));
    std::ignore = CheckConstants(group.back().state());
  }
}

}  // namespace

Status Tasks(std::string_view input) {
  task::ObjectSplitter splitter;
  std::deque<task::ObjectSplitter::Object> objects;
  const size_t half = input.size() / 2;
  ARROW_RETURN_NOT_OK(splitter.Feed(input.substr(0, half), objects));
  ARROW_RETURN_NOT_OK(splitter.Feed(input.substr(half), objects));
  for (const auto& object : objects) {
    ARROW_ASSIGN_OR_RAISE(const auto document, JsonDocument::Parse(object.text));
    if (task::IsShard(document.root())) {
      ARROW_ASSIGN_OR_RAISE(const Shard shard, Shard::FromJson(object.text));
      CheckShard(shard);
    } else {
      ARROW_ASSIGN_OR_RAISE(const Task task, Task::FromJson(object.text));
      CheckTask(task);
    }
  }
  return splitter.Finish();
}

}  // namespace calve::fuzz

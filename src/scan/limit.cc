#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>

#include <algorithm>
#include <stop_token>
#include <unordered_set>
#include <utility>

#include "format/metadata_columns.h"
#include "scan/task_reader.h"

namespace calve::scan {
namespace {

// Passes tasks on under another context, and keeps them as they were. A row tells only its file,
// and a table may list one twice, so this ends before a repeat and leaves the rest `waiting`.
class KeptTasks final : public task::TaskSource {
 public:
  KeptTasks(task::TaskSource& source, task::ScanContextPtr context,
            std::vector<task::ScanTask>& waiting, std::vector<task::ScanTask>& kept)
      : source_(source), context_(std::move(context)), waiting_(waiting), kept_(kept) {}

  Result<std::vector<task::ScanTask>> Next() override {
    if (waiting_.empty()) ARROW_RETURN_NOT_OK(source_.Next().Value(&waiting_));
    const auto repeat = std::ranges::find_if(
        waiting_, [&](const auto& task) { return !paths_.insert(task.file->path).second; });
    is_at_repeat_ = repeat != waiting_.end();
    std::vector<task::ScanTask> tasks(waiting_.begin(), repeat);
    waiting_.erase(waiting_.begin(), repeat);
    kept_.insert(kept_.end(), tasks.begin(), tasks.end());
    for (task::ScanTask& task : tasks) task.context = context_;
    return tasks;
  }
  void Cancel() override {
    if (!is_at_repeat_) source_.Cancel();
  }

 private:
  task::TaskSource& source_;
  const task::ScanContextPtr context_;
  std::vector<task::ScanTask>& waiting_;
  std::vector<task::ScanTask>& kept_;
  std::unordered_set<std::string> paths_;
  std::atomic<bool> is_at_repeat_ = false;
};

// Where some rows lie.
struct Places {
  std::unordered_set<std::string> files;
  int64_t last_position = 0;
  int64_t rows = 0;
};

// A batch is of one task.
Result<Places> ReadPlaces(Reader& reader) {
  Places places;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next());
    if (batch == nullptr) return places;
    if (batch->num_rows() == 0) continue;
    places.files.emplace(static_cast<const arrow::StringArray&>(*batch->column(0)).Value(0));
    const auto& positions = static_cast<const arrow::Int64Array&>(*batch->column(1));
    places.last_position = positions.Value(batch->num_rows() - 1);
    places.rows += batch->num_rows();
  }
}

class TasksWithinLimit final : public task::TaskSource {
 public:
  TasksWithinLimit(stream::Execution execution, task::ScanContextPtr context,
                   std::unique_ptr<task::TaskSource> source)
      : execution_(std::move(execution)),
        context_(std::move(context)),
        source_(std::move(source)) {}

  Result<std::vector<task::ScanTask>> Next() override {
    std::vector<task::ScanTask> chosen;
    if (std::exchange(given_, true)) return chosen;
    const format::Field* position = context_->readable_schema->Find(format::kPosColumnId);
    if (position == nullptr || context_->readable_schema->Find(format::kFileColumnId) == nullptr) {
      return Status::NotImplemented(
          "a limit cannot be shared among the tasks of a table that has its own column _file or "
          "_pos; plan lazy shards instead");
    }
    Places places;
    int64_t wanted = context_->limit.value_or(0);
    do {
      std::vector<task::ScanTask> planned;
      ARROW_ASSIGN_OR_RAISE(places, FindRows(wanted, planned));
      wanted -= places.rows;
      for (task::ScanTask& task : planned) {
        if (places.files.contains(task.file->path)) chosen.push_back(std::move(task));
      }
    } while (wanted > 0 && !waiting_.empty());
    if (chosen.empty() || wanted > 0) return chosen;
    task::ScanTask& last = chosen.back();
    const expr::ExprPtr cut = expr::Predicate(expr::Op::kLtEq, {position->id, position->type},
                                              {format::Literal::Integer(places.last_position)});
    // Made anew, since nothing that was known of the old residual holds for this one.
    last = {last.context, last.file,   last.deletes,
            last.start,   last.length, expr::And({last.residual, cut})};
    return chosen;
  }

  void Cancel() override { stop_.request_stop(); }

 private:
  Result<Places> FindRows(int64_t wanted, std::vector<task::ScanTask>& planned) {
    auto places_only = std::make_shared<task::ScanContext>(*context_);
    places_only->projection = {format::kFileColumnId, format::kPosColumnId};
    places_only->limit = wanted;
    places_only->trust_record_counts = false;
    auto tasks = std::make_unique<KeptTasks>(*source_, places_only, waiting_, planned);
    ARROW_ASSIGN_OR_RAISE(const auto reader, ReadTasks(execution_, places_only, std::move(tasks),
                                                       {.ordered = true, .full_batches = false}));
    const std::stop_callback cancel(stop_.get_token(), [&] { reader->Cancel(); });
    return ReadPlaces(*reader);
  }

  const stream::Execution execution_;
  const task::ScanContextPtr context_;
  const std::unique_ptr<task::TaskSource> source_;
  std::vector<task::ScanTask> waiting_;
  std::stop_source stop_;
  bool given_ = false;
};

}  // namespace

std::unique_ptr<task::TaskSource> CutAtLimit(stream::Execution execution,
                                             task::ScanContextPtr context,
                                             std::unique_ptr<task::TaskSource> source) {
  return std::make_unique<TasksWithinLimit>(std::move(execution), std::move(context),
                                            std::move(source));
}

}  // namespace calve::scan

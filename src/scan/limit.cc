#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>

#include <stop_token>
#include <utility>

#include "format/metadata_columns.h"
#include "scan/task_reader.h"

namespace calve::scan {
namespace {

// Passes tasks on under another context, and keeps them as they were.
class KeptTasks final : public task::TaskSource {
 public:
  KeptTasks(task::TaskSource& source, task::ScanContextPtr context,
            std::vector<task::ScanTask>& kept)
      : source_(source), context_(std::move(context)), kept_(kept) {}

  Result<std::vector<task::ScanTask>> Next() override {
    ARROW_ASSIGN_OR_RAISE(std::vector<task::ScanTask> tasks, source_.Next());
    kept_.insert(kept_.end(), tasks.begin(), tasks.end());
    for (task::ScanTask& task : tasks) task.context = context_;
    return tasks;
  }
  void Cancel() override { source_.Cancel(); }

 private:
  task::TaskSource& source_;
  const task::ScanContextPtr context_;
  std::vector<task::ScanTask>& kept_;
};

// Where some rows lie.
struct Places {
  // One for each task that gave rows, in their order.
  std::vector<std::string> files;
  int64_t last_position = 0;
  int64_t rows = 0;
};

// A batch is of one task, and a table may list a file twice.
Result<Places> ReadPlaces(Reader& reader) {
  Places places;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader.Next());
    if (batch == nullptr) return places;
    if (batch->num_rows() == 0) continue;
    const auto file = static_cast<const arrow::StringArray&>(*batch->column(0)).Value(0);
    const auto& positions = static_cast<const arrow::Int64Array&>(*batch->column(1));
    if (places.files.empty() || file != places.files.back() ||
        positions.Value(0) <= places.last_position) {
      places.files.emplace_back(file);
    }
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
    std::vector<task::ScanTask> planned;
    ARROW_ASSIGN_OR_RAISE(const Places places, FindRows(planned));
    for (task::ScanTask& task : planned) {
      if (chosen.size() < places.files.size() && task.file->path == places.files[chosen.size()])
        chosen.push_back(std::move(task));
    }
    if (chosen.empty() || places.rows != context_->limit) return chosen;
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
  Result<Places> FindRows(std::vector<task::ScanTask>& planned) const {
    auto places_only = std::make_shared<task::ScanContext>(*context_);
    places_only->projection = {format::kFileColumnId, format::kPosColumnId};
    places_only->trust_record_counts = false;
    auto tasks = std::make_unique<KeptTasks>(*source_, places_only, planned);
    ARROW_ASSIGN_OR_RAISE(const auto reader, ReadTasks(execution_, places_only, std::move(tasks),
                                                       {.ordered = true, .full_batches = false}));
    const std::stop_callback cancel(stop_.get_token(), [&] { reader->Cancel(); });
    return ReadPlaces(*reader);
  }

  const stream::Execution execution_;
  const task::ScanContextPtr context_;
  const std::unique_ptr<task::TaskSource> source_;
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

#include "calve/scan.h"

#include "scan/passes.h"
#include "scan/state.h"
#include "scan/task_reader.h"

namespace calve {
namespace {

Result<std::shared_ptr<Reader>> Run(const scan::TableState& table, plan::PlanRequest request,
                                    const ReadOptions& options) {
  if (options.threads > 0) request.threads = options.threads;
  const stream::Execution execution = table.NewExecution();
  const task::ScanContextPtr context = request.context;
  return scan::ReadTasks(execution, context, plan::PlanToRead(std::move(request), execution),
                         options);
}

}  // namespace

const std::shared_ptr<arrow::Schema>& Scan::schema() const { return state_->schema; }

std::optional<int64_t> Scan::snapshot_id() const { return state_->request.context->snapshot_id; }

Result<std::shared_ptr<Reader>> Scan::Read(const ReadOptions& options) const {
  return Guarded([&] { return Run(*state_->table, state_->request, options); });
}

Result<int64_t> Scan::Count(const ReadOptions& options) const {
  return Guarded([&]() -> Result<int64_t> {
    plan::PlanRequest request = state_->request;
    auto without_columns = std::make_shared<task::ScanContext>(*request.context);
    without_columns->projection.clear();
    request.context = std::move(without_columns);
    ARROW_ASSIGN_OR_RAISE(const auto reader, Run(*state_->table, std::move(request), options));
    int64_t rows = 0;
    for (const auto& batch : *reader) {
      ARROW_RETURN_NOT_OK(batch.status());
      ARROW_RETURN_NOT_OK(scan::AddRows(rows, (*batch)->num_rows()));
    }
    return rows;
  });
}

}  // namespace calve

#include "scan/claims.h"

#include <fmt/format.h>

#include "expr/expr_json.h"

namespace calve::scan {

Status Claims::Add(const task::ScanTask& task, int64_t giver) {
  const int64_t end = task.reaches_end() ? INT64_MAX : task.start + task.length;
  if (end == task.start) return Status::OK();
  const task::ScanContext& context = *task.context;
  const std::hash<std::string> hash;
  if (task.context != last_context_ || task.residual != last_residual_) {
    JsonWriter text;
    text.String(context.table_id).Int(context.snapshot_id.value_or(0)).Ints(context.projection);
    expr::WriteExpr(*task.residual, *context.readable_schema, text);
    last_hash_ = hash(text.Finish());
    last_context_ = task.context;
    last_residual_ = task.residual;
  }
  const size_t rows = hash(
      fmt::format("{} {} {}", last_hash_, task.file->sequence_number.value_or(0), task.file->path));
  // The claims on a file do not overlap, so only the last to start before our end can reach us.
  auto other = claims_.lower_bound({rows, end});
  if (other == claims_.begin() || (--other)->first.first != rows ||
      other->second.end <= task.start) {
    claims_.emplace(std::pair(rows, task.start), Claim{end, giver});
  } else if (other->second.giver != giver) {
    return Status::Invalid("rows of ", task.file->path,
                           " would come twice: the same task or shard is given twice, or two "
                           "plans of one scan are mixed");
  }
  return Status::OK();
}

}  // namespace calve::scan

#include "read/deletes/key_range.h"

#include <algorithm>

#include "read/file_plan.h"
#include "read/filter/row_filter.h"

namespace calve::read {
namespace {

plan::ValueRange RecordedRange(const task::ScanTask& task, const format::Field& field) {
  // Other formats could not bear the range out.
  if (!task.context->prune || task.file->format != format::FileFormat::kParquet ||
      task.context->schema->Find(field.id) == nullptr || !plan::HasAgreedOrder(*field.type) ||
      field.type->is_floating()) {
    return {};
  }
  expr::Bounds bounds = expr::FileBounds(*task.file, field.id, *field.type);
  return plan::ValueRange::Recorded(std::move(bounds.lower), std::move(bounds.upper));
}

}  // namespace

void KeyRange::Widen(const task::ScanTask& task, const std::vector<FieldPath>& key) {
  if (parts_.empty()) {
    for (const FieldPath& part : key) parts_.push_back(RecordedRange(task, part.field()));
    return;
  }
  for (size_t i = 0; i < key.size(); ++i) {
    plan::ValueRange& span = parts_[i];
    if (span.is_open()) continue;
    plan::ValueRange more = RecordedRange(task, key[i].field());
    if (more.is_open()) {
      span = {};
      continue;
    }
    if (more.low.Compare(span.low) < 0) span.low = std::move(more.low);
    if (more.high.Compare(span.high) > 0) span.high = std::move(more.high);
  }
}

expr::ExprPtr KeyRange::Outside(const std::vector<FieldPath>& key) const {
  std::vector<expr::ExprPtr> ways;
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].is_open()) continue;
    const expr::Term term{key[i].field().id, key[i].field().type};
    ways.push_back(expr::Predicate(expr::Op::kLt, term, {parts_[i].low}));
    ways.push_back(expr::Predicate(expr::Op::kGt, term, {parts_[i].high}));
  }
  return expr::Or(std::move(ways));
}

bool MayHaveKeys(const expr::ExprPtr& outside, const format::ContentFile& file) {
  const expr::ExprPtr left = expr::Simplify(outside, [&](const expr::Term& term) {
    return expr::FileBounds(file, term.field_id, *term.type);
  });
  return left->op != expr::Op::kFalse;
}

bool ProvesNoKeys(const expr::ExprPtr& outside, const FileReader& file, task::ScanTask task) {
  task.residual = outside;
  const auto plan = FilePlan::Make(file, task, {}, {});
  return plan.ok() && (*plan)->filter->op == expr::Op::kFalse;
}

std::vector<uint8_t> KeysInside(const expr::ExprPtr& outside, const std::vector<FieldPath>& key,
                                KeyArrays parts) {
  std::vector<uint8_t> flags(parts.front()->length, 1);
  FilterRows(
      *outside,
      [&](int32_t id) -> const arrow::ArrayData& {
        const auto id_of = [](const FieldPath& part) { return part.field().id; };
        return *parts[std::ranges::find(key, id, id_of) - key.begin()];
      },
      flags);
  for (uint8_t& flag : flags) flag ^= 1;
  return flags;
}

}  // namespace calve::read

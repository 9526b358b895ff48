#include "read/open_file.h"

#include "format/metadata_columns.h"

namespace calve::read {

void OpenFile::CountGroup(int64_t rows) {
  rows_counted += rows;
  if (--groups_to_count == 0) settings->NoteRows(*task.file, rows_counted);
}

expr::ExprPtr OpenFile::LeftFor(const RowGroupReader& group, const expr::ExprPtr& filter) const {
  if (!task.context->prune) return filter;
  return expr::Simplify(filter, [&](const expr::Term& term) -> expr::Bounds {
    if (const auto rows = group.rows(); rows && term.field_id == format::kPosColumnId) {
      return {.may_have_null = false,
              .lower = format::Literal::Integer(rows->first),
              .upper = format::Literal::Integer(rows->end() - 1)};
    }
    const auto tested = plan->projection.tested.find(term.field_id);
    return tested == plan->projection.tested.end() ? expr::Bounds()
                                                   : group.BoundsOf(*tested->second);
  });
}

}  // namespace calve::read

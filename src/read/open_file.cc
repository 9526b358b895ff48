#include "read/open_file.h"

#include <algorithm>
#include <functional>

#include "format/metadata_columns.h"

namespace calve::read {
namespace {

// Whether one delete set takes every row.
bool CountIfAllDeleted(const FileDeletes& deletes, const RowGroupReader& group,
                       runtime::Recorder& recorder) {
  const std::optional<RowSpan> rows = group.rows();
  for (const auto& [positions, is_vector] : deletes.by_position) {
    if (!rows || !positions->Covers(*rows)) continue;
    recorder.Add(&Metrics::rows_scanned, rows->count);
    recorder.Add(is_vector ? &Metrics::rows_removed_by_deletion_vectors
                           : &Metrics::rows_removed_by_position_deletes,
                 rows->count);
    return true;
  }
  return false;
}

// Whether positions alone show that no row of the group differs.
bool IsUnchanged(const OpenFile& file, const RowGroupReader& group) {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  const std::optional<RowSpan> rows = group.rows();
  if (!rows || file.other->keys_differ) return false;
  const auto live = [](const FileDeletes& deletes, RowSpan some) {
    std::vector<uint8_t> keep(some.count, 1);
    for (const auto& set : deletes.by_position) set.positions->Apply(some.first, keep);
    return keep;
  };
  for (int64_t first = rows->first; first < rows->end(); first += kRowsAtOnce) {
    const RowSpan some{first, std::min(kRowsAtOnce, rows->end() - first)};
    const std::vector<uint8_t> here = live(file.deletes, some);
    const std::vector<uint8_t> there = live(file.other->deletes, some);
    if (file.other->both_ways ? here != there
                              : !std::ranges::equal(here, there, std::less_equal())) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool OpenFile::IsSettledByPositions(const RowGroupReader& group) const {
  return other ? IsUnchanged(*this, group) : CountIfAllDeleted(deletes, group, *execution.recorder);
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

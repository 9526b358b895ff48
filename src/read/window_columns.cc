#include "read/window_columns.h"

#include <arrow/type.h>

#include <algorithm>

namespace calve::read {
namespace {

// `stored` is null, or has the wanted rows' stored values, which win.
ArrayPtr MakeSeries(FilePlan::Column::Series series, int64_t first_row, const Selection& selection,
                    const arrow::ArrayData* stored) {
  std::vector<int64_t> values(selection.count);
  for (int64_t i = 0; i < selection.count; ++i) {
    // Unsigned, since a damaged first row id could overflow.
    values[i] = stored && stored->IsValid(i)
                    ? stored->GetValues<int64_t>(1)[i]
                    : static_cast<int64_t>(static_cast<uint64_t>(series.first) +
                                           series.step * (first_row + selection[i]));
  }
  return MakeLeaf(arrow::int64(), {selection.count},
                  {arrow::Buffer::FromVector(std::move(values))});
}

}  // namespace

void WindowColumns::Clear() {
  std::ranges::fill(whole_, nullptr);
  fields_.clear();
}

Result<ArrayPtr> WindowColumns::Field(int32_t field_id) {
  ArrayPtr& field = fields_[field_id];
  if (field) return field;
  const auto [index, depth] = plan_.places.at(field_id);
  if (!whole_[index]) {
    ARROW_ASSIGN_OR_RAISE(whole_[index], Decode(index, Selection::All(rows_.count)));
  }
  ARROW_ASSIGN_OR_RAISE(field, Flatten(whole_[index], depth));
  return field;
}

Result<ArrayPtr> WindowColumns::Column(size_t index, const Selection& selection) {
  return whole_[index] ? Select(whole_[index], selection) : Decode(index, selection);
}

Result<ArrayPtr> WindowColumns::Decode(size_t index, const Selection& selection) {
  const FilePlan::Column& column = plan_.columns[index];
  ArrayPtr stored;
  if (column.stored) {
    ARROW_ASSIGN_OR_RAISE(stored, reader_.Read(*column.stored, selection));
  }
  if (column.series) return MakeSeries(*column.series, rows_.first, selection, stored.get());
  if (stored) return stored;
  return constants_.try_emplace(index, column.type, column.constant)
      .first->second.Get(selection.count);
}

}  // namespace calve::read

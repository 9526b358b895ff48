#include "read/window.h"

#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "read/columns/variant_arrays.h"
#include "read/filter/row_filter.h"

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

Result<ArrayPtr> WithoutDictionary(const arrow::ArrayData& array) {
  const ArrayPtr indices = array.Copy();
  indices->type = arrow::int32();
  indices->dictionary = nullptr;
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum values,
                        arrow::compute::Take(array.dictionary, indices,
                                             arrow::compute::TakeOptions::NoBoundsCheck()));
  return values.array();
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
  ARROW_ASSIGN_OR_RAISE(
      ArrayPtr array, whole_[index] ? Select(whole_[index], selection) : Decode(index, selection));
  const FilePlan::Column& column = plan_.columns[index];
  for (const auto& [route, keys] : column.cuts) {
    ARROW_ASSIGN_OR_RAISE(array, CutVariants(array, route, keys));
  }
  // It may be a dictionary for the filter's sake alone.
  if (!array->dictionary || !column.stored ||
      (plan_.projection.columns[*column.stored].may_be_compact &&
       array->dictionary->length <= kMaxEntriesPerRow * rows_.count)) {
    return array;
  }
  return WithoutDictionary(*array);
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

void Window::Start(RowSpan rows) {
  rows_ = rows;
  columns_.Start(rows);
  removed = {};
}

void Window::ApplyPositions(const FileDeletes& deletes, RowFlags& mask) {
  mask.assign(rows_.count, 1);
  for (const auto& [positions, is_vector] : deletes.by_position) {
    const double start = clock_.Now();
    (is_vector ? removed.by_vectors : removed.by_positions) += positions->Apply(rows_.first, mask);
    removed.seconds += clock_.Now() - start;
  }
}

Result<std::vector<ArrayPtr>> Window::KeysOf(const FileDeletes::ByKey& table) {
  std::vector<ArrayPtr> keys(table.fields.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(keys[i], columns_.Field(table.fields[i].field().id));
  }
  return keys;
}

Status Window::ApplyKeys(std::span<const FileDeletes::ByKey> tables, RowFlags& mask) {
  for (const FileDeletes::ByKey& by_key : tables) {
    if (!AnyKept(mask)) break;
    if (by_key.rows) {
      removed.by_keys += by_key.rows->Apply(rows_.first, mask);
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<ArrayPtr> keys, KeysOf(by_key));
    const double start = clock_.Now();
    removed.by_keys += by_key.table->Apply(keys, by_key.data_rank, mask);
    removed.seconds += clock_.Now() - start;
  }
  return Status::OK();
}

// The evaluator asks for columns as it goes, and has no way to hear of a failure but this.
Status Window::ApplyFilter(RowFlags& mask) {
  Status failure;
  const Status thrown = Guarded([&] {
    FilterRows(
        *filter_,
        [&](int32_t field_id) -> const arrow::ArrayData& {
          const Result<ArrayPtr> field = columns_.Field(field_id);
          if (field.ok()) return **field;
          failure = field.status();
          throw std::runtime_error(failure.message());
        },
        mask, &verdicts_);
    return Status::OK();
  });
  return failure.ok() ? thrown : failure;
}

Selection Window::Kept() {
  const std::span<const uint8_t> mask = keep;
  kept_rows_.resize(mask.size());
  uint32_t* out = kept_rows_.data();
  for (size_t first = 0; first < mask.size(); first += 8) {
    const size_t end = std::min(first + 8, mask.size());
    uint64_t eight = 1;
    if (end - first == 8) std::memcpy(&eight, mask.data() + first, 8);
    if (eight == 0) continue;
    if (eight == 0x0101010101010101) {
      std::iota(out, out + 8, static_cast<uint32_t>(first));
      out += 8;
      continue;
    }
    for (size_t row = first; row < end; ++row) {
      *out = static_cast<uint32_t>(row);
      out += mask[row];
    }
  }
  return Selection::Of(rows_.count, {kept_rows_.data(), out});
}

}  // namespace calve::read

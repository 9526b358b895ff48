#include "read/window.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "read/filter/row_filter.h"

namespace calve::read {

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
    ARROW_ASSIGN_OR_RAISE(const std::vector<ArrayPtr> keys, KeysOf(by_key));
    const double start = clock_.Now();
    removed.by_keys += by_key.table->Apply(keys, by_key.data_sequence_number, mask);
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
        mask);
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
    for (size_t row = first; row < end; ++row) {
      *out = static_cast<uint32_t>(row);
      out += mask[row];
    }
  }
  return Selection::Of(rows_.count, {kept_rows_.data(), out});
}

}  // namespace calve::read

#include "read/row_group_unit.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "read/filter/row_filter.h"
#include "read/filter/row_mask.h"
#include "read/window_columns.h"

namespace calve::read {
namespace {

using expr::Op;

// Whether a filter is of the kind that often leaves a whole row group without a match.
bool LooksForValues(const expr::Expr& filter) {
  const auto looks = [](const expr::ExprPtr& child) { return LooksForValues(*child); };
  if (filter.op == Op::kAnd) return std::ranges::any_of(filter.children, looks);
  if (filter.op == Op::kOr) return std::ranges::all_of(filter.children, looks);
  return filter.op == Op::kEq || filter.op == Op::kIn || filter.op == Op::kStartsWith;
}

// The rows whose byte in `keep` is set, which is 0 or 1.
std::span<const uint32_t> KeptRows(std::span<const uint8_t> keep, std::vector<uint32_t>& room) {
  room.resize(keep.size());
  uint32_t* out = room.data();
  for (size_t first = 0; first < keep.size(); first += 8) {
    const size_t end = std::min(first + 8, keep.size());
    uint64_t eight = 1;
    if (end - first == 8) std::memcpy(&eight, keep.data() + first, 8);
    if (eight == 0) continue;
    for (size_t row = first; row < end; ++row) {
      *out = static_cast<uint32_t>(row);
      out += keep[row];
    }
  }
  return {room.data(), out};
}

std::shared_ptr<arrow::Schema> WithTypesOf(const arrow::Schema& schema,
                                           const std::vector<ArrayPtr>& arrays) {
  arrow::FieldVector fields = schema.fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (IsCompact(*arrays[i]->type)) fields[i] = fields[i]->WithType(arrays[i]->type);
  }
  return arrow::schema(std::move(fields));
}

// What happened to one window's rows.
struct Removals {
  int64_t by_positions = 0;
  int64_t by_vectors = 0;
  int64_t by_keys = 0;
  int64_t unchanged = 0;
  double seconds = 0;
};

class RowGroupUnit final : public stream::Unit {
 public:
  RowGroupUnit(std::shared_ptr<const OpenFile> file, stream::FileBytes bytes,
               std::unique_ptr<RowGroupReader> reader, expr::ExprPtr filter)
      : file_(std::move(file)),
        bytes_(std::move(bytes)),
        reader_(std::move(reader)),
        filter_(std::move(filter)),
        may_prune_(file_->task.context->prune && filter_->op != Op::kTrue),
        may_defer_((may_prune_ && LooksForValues(*filter_)) ||
                   (file_->other && file_->other->keys_differ)),
        columns_(*file_->plan, *reader_) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (IsNarrowedAway()) return stream::Done{};
    bytes_.Add(std::move(fetched));
    const LoadRequest request{may_prune_ ? &filter_ : nullptr, file_->plan->deciding, may_defer_};
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, reader_->Load(bytes_, request));
    const bool on_decoding_thread = std::exchange(is_ready_, !wait);
    if (wait) return std::move(*wait);
    if (!on_decoding_thread) return stream::Ready{};

    ARROW_ASSIGN_OR_RAISE(const RowSpan rows, reader_->NextWindow(file_->limits));
    if (rows.count == 0) return stream::Done{};
    columns_.Start(rows);
    Result<stream::Step> step = DecodeWindow(rows);
    columns_.Clear();
    if (step.status().IsCapacityError() && reader_->Shrink()) return stream::Ready{};
    return step;
  }

  const std::string& name() const override { return bytes_.uri(); }

 private:
  bool IsNarrowedAway() {
    const expr::ExprPtr filter = file_->narrowing->Get();
    if (std::exchange(narrowed_by_, filter) == filter ||
        file_->LeftFor(*reader_, filter)->op != Op::kFalse) {
      return false;
    }
    if (!has_decoded_) file_->execution.recorder->Add(&Metrics::row_groups_pruned_by_statistics);
    return true;
  }

  Result<stream::Step> DecodeWindow(RowSpan rows) {
    Removals removed;
    ARROW_ASSIGN_OR_RAISE(const Selection kept, file_->other ? ChooseChangedRows(rows, removed)
                                                             : ChooseRows(rows, removed));
    if (kept.count > 0 && reader_->has_deferred()) {
      may_defer_ = false;
      return stream::Ready{};
    }
    ARROW_ASSIGN_OR_RAISE(stream::Step step, MakeBatch(kept));
    Record(rows, kept, removed);
    return step;
  }

  Result<stream::Step> MakeBatch(const Selection& kept) {
    if (kept.count == 0) return stream::Ready{};
    std::shared_ptr<arrow::Schema> schema = file_->output->schema;
    std::vector<ArrayPtr> arrays(schema->num_fields());
    int64_t bytes = 0;
    for (int i = 0; i < schema->num_fields(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, columns_.Column(i, kept));
      arrays[i] = IsCompact(*array->type) ? array : Relabel(array, schema->field(i)->type());
      bytes += BytesHeld(*array);
    }
    if (file_->output->compact) schema = WithTypesOf(*schema, arrays);
    if (file_->other && file_->other->both_ways) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), LiveInOther(kept));
      ARROW_ASSIGN_OR_RAISE(
          schema, schema->AddField(schema->num_fields(), arrow::field("", arrow::boolean())));
    }
    return stream::Item{arrow::RecordBatch::Make(schema, kept.count, std::move(arrays)), kept.count,
                        bytes};
  }

  // The cheapest test first, so that a later one may have nothing left to decode for.
  Result<Selection> ChooseRows(RowSpan rows, Removals& removed) {
    const FileDeletes& deletes = file_->deletes;
    if (filter_->op == Op::kTrue && deletes.by_key.empty() &&
        std::ranges::none_of(deletes.by_position,
                             [&](const auto& set) { return set.positions->Overlaps(rows); })) {
      return Selection::All(rows.count);
    }
    ApplyPositions(deletes, rows, keep_, removed);
    ARROW_RETURN_NOT_OK(ApplyFilter());
    ARROW_RETURN_NOT_OK(ApplyKeys(deletes, keep_, removed));
    return Selection::Of(rows.count, KeptRows(keep_, kept_rows_));
  }

  // Those that are live in one snapshot only.
  Result<Selection> ChooseChangedRows(RowSpan rows, Removals& removed) {
    const OpenFile::Other& other = *file_->other;
    Removals of_either;
    ApplyPositions(file_->deletes, rows, keep_, of_either);
    ARROW_RETURN_NOT_OK(ApplyKeys(file_->deletes, keep_, of_either));
    ApplyPositions(other.deletes, rows, live_in_other_, of_either);
    ARROW_RETURN_NOT_OK(ApplyKeys(other.deletes, live_in_other_, of_either));
    removed.seconds = of_either.seconds;
    const uint8_t both_ways = other.both_ways ? 1 : 0;
    std::ranges::transform(keep_, live_in_other_, keep_.begin(),
                           [both_ways](uint8_t here, uint8_t there) {
                             return static_cast<uint8_t>((here ^ there) & (here | both_ways));
                           });
    removed.unchanged = std::ranges::count(keep_, 0);
    if (removed.unchanged == rows.count) return Selection::None(rows.count);
    ARROW_RETURN_NOT_OK(ApplyFilter());
    return Selection::Of(rows.count, KeptRows(keep_, kept_rows_));
  }

  Result<ArrayPtr> LiveInOther(const Selection& kept) const {
    std::vector<uint8_t> live(kept.count);
    for (int64_t i = 0; i < kept.count; ++i) live[i] = live_in_other_[kept[i]];
    ARROW_ASSIGN_OR_RAISE(auto bits, PackBits(live));
    return MakeLeaf(arrow::boolean(), {kept.count}, {std::move(bits)});
  }

  // Starts `keep` anew.
  void ApplyPositions(const FileDeletes& deletes, RowSpan rows, std::vector<uint8_t>& keep,
                      Removals& removed) const {
    keep.assign(rows.count, 1);
    for (const auto& [positions, is_vector] : deletes.by_position) {
      const double start = Now();
      (is_vector ? removed.by_vectors : removed.by_positions) += positions->Apply(rows.first, keep);
      removed.seconds += Now() - start;
    }
  }

  Status ApplyKeys(const FileDeletes& deletes, std::vector<uint8_t>& keep, Removals& removed) {
    for (const FileDeletes::ByKey& by_key : deletes.by_key) {
      if (!AnyKept(keep)) break;
      std::vector<ArrayPtr> key(by_key.fields.size());
      for (size_t i = 0; i < key.size(); ++i) {
        ARROW_ASSIGN_OR_RAISE(key[i], columns_.Field(by_key.fields[i].field().id));
      }
      const double start = Now();
      removed.by_keys += by_key.table->Apply(key, by_key.data_sequence_number, keep);
      removed.seconds += Now() - start;
    }
    return Status::OK();
  }

  // The evaluator asks for columns as it goes, and has no way to hear of a failure but this.
  Status ApplyFilter() {
    Status failure;
    const Status thrown = Guarded([&] {
      RowFilter(filter_).Apply(
          [&](int32_t field_id) -> const arrow::ArrayData& {
            const Result<ArrayPtr> field = columns_.Field(field_id);
            if (field.ok()) return **field;
            failure = field.status();
            throw std::runtime_error(failure.message());
          },
          keep_);
      return Status::OK();
    });
    return failure.ok() ? thrown : failure;
  }

  void Record(RowSpan rows, const Selection& kept, const Removals& removed) {
    const bool is_first = !std::exchange(has_decoded_, true);
    file_->execution.recorder->Update([&](Metrics& metrics) {
      metrics.row_groups += is_first ? 1 : 0;
      metrics.rows_scanned += rows.count;
      metrics.rows_removed_by_position_deletes += removed.by_positions;
      metrics.rows_removed_by_deletion_vectors += removed.by_vectors;
      metrics.rows_removed_by_equality_deletes += removed.by_keys;
      metrics.rows_removed_by_filter += rows.count - kept.count - removed.by_positions -
                                        removed.by_vectors - removed.by_keys - removed.unchanged;
      metrics.delete_apply_time += removed.seconds;
    });
  }

  double Now() const { return file_->execution.resources->clock->Now(); }

  const std::shared_ptr<const OpenFile> file_;
  stream::FileBytes bytes_;
  const std::unique_ptr<RowGroupReader> reader_;
  const expr::ExprPtr filter_;
  expr::ExprPtr narrowed_by_;
  const bool may_prune_;
  bool may_defer_;
  bool is_ready_ = false;
  bool has_decoded_ = false;
  WindowColumns columns_;
  std::vector<uint8_t> keep_;
  std::vector<uint8_t> live_in_other_;
  std::vector<uint32_t> kept_rows_;
};

}  // namespace

stream::UnitPtr MakeRowGroupUnit(std::shared_ptr<const OpenFile> file, stream::FileBytes bytes,
                                 std::unique_ptr<RowGroupReader> reader, expr::ExprPtr filter) {
  return std::make_unique<RowGroupUnit>(std::move(file), std::move(bytes), std::move(reader),
                                        std::move(filter));
}

}  // namespace calve::read

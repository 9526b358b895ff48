#include "read/row_group_unit.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "read/filter/row_filter.h"

namespace calve::read {
namespace {

using expr::Op;

// Whether a filter is of the kind that often leaves a whole row group without a match.
bool LooksForValues(const expr::Expr& filter) {
  const auto looks = [](const expr::ExprPtr& child) { return LooksForValues(*child); };
  if (filter.op == Op::kAnd) return std::ranges::any_of(filter.children, looks);
  if (filter.op == Op::kOr) return std::ranges::all_of(filter.children, looks);
  return filter.op == Op::kEq || filter.op == Op::kIn || filter.op == Op::kStartsWith ||
         (filter.op == Op::kPasses && filter.term.type->id == format::TypeId::kString);
}

std::shared_ptr<arrow::Schema> WithTypesOf(const arrow::Schema& schema,
                                           const std::vector<ArrayPtr>& arrays) {
  arrow::FieldVector fields = schema.fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (IsCompact(*arrays[i]->type)) fields[i] = fields[i]->WithType(arrays[i]->type);
  }
  return arrow::schema(std::move(fields));
}

// What the slices of one row group have in common.
struct Group {
  const std::shared_ptr<OpenFile> file;
  const expr::ExprPtr filter;
  const int64_t most_rows;
  std::atomic<bool> is_counted = false;
  EntryVerdicts verdicts;
};

class RowGroupUnit final : public stream::Unit {
 public:
  RowGroupUnit(std::shared_ptr<Group> group, stream::FileBytes bytes,
               std::unique_ptr<RowGroupReader> reader)
      : group_(std::move(group)),
        file_(group_->file.get()),
        bytes_(std::move(bytes)),
        reader_(std::move(reader)),
        window_(*file_->plan, *reader_, group_->filter, group_->verdicts,
                *execution().resources->clock),
        may_prune_(file_->task.context->prune && window_.filter()->op != Op::kTrue),
        may_defer_((may_prune_ && LooksForValues(*window_.filter())) || file_->keeps_few) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (IsNarrowedAway()) return stream::Done{};
    bytes_.Add(std::move(fetched));
    const LoadRequest request{may_prune_ ? &window_.filter() : nullptr,
                              &group_->verdicts,
                              file_->plan->deciding,
                              may_defer_,
                              file_->limits,
                              group_->most_rows,
                              file_->task.context->limit.has_value(),
                              file_->task.context->prune ? file_->selector->OnlyRows() : nullptr};
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, reader_->Load(bytes_, request));
    const bool on_decoding_thread = std::exchange(is_ready_, !wait);
    if (wait) return std::move(*wait);
    if (Slices slices = reader_->TakeSlices(); !slices.readers.empty())
      return Yield(std::move(slices));
    if (!on_decoding_thread) return stream::Ready{};

    ARROW_ASSIGN_OR_RAISE(const RowSpan rows, reader_->NextWindow(file_->limits));
    if (rows.count == 0) {
      file_->CountGroup(rows_scanned_);
      return stream::Done{};
    }
    window_.Start(rows);
    Result<stream::Step> step = DecodeWindow();
    window_.columns().Clear();
    if (step.status().IsCapacityError() && reader_->Shrink()) return stream::Ready{};
    return step;
  }

  const std::string& name() const override { return bytes_.uri(); }

 private:
  const stream::Execution& execution() const { return file_->settings->execution; }

  stream::Children Yield(Slices slices) {
    stream::Children children;
    for (std::unique_ptr<RowGroupReader>& slice : slices.readers) {
      children.units.push_back(std::make_unique<RowGroupUnit>(
          group_, stream::FileBytes(name(), bytes_.size(), bytes_.hints(), bytes_.edition()),
          std::move(slice)));
    }
    if (!slices.are_last)
      children.units.push_back(std::make_unique<RowGroupUnit>(group_, bytes_, std::move(reader_)));
    return children;
  }

  bool IsNarrowedAway() {
    const expr::ExprPtr filter = file_->settings->narrowing.Get();
    if (std::exchange(narrowed_by_, filter) == filter ||
        file_->LeftFor(*reader_, filter)->op != Op::kFalse) {
      return false;
    }
    if (!group_->is_counted.exchange(true))
      execution().recorder->Add(&Metrics::row_groups_pruned_by_statistics);
    return true;
  }

  Result<stream::Step> DecodeWindow() {
    ARROW_ASSIGN_OR_RAISE(const Selection kept, file_->selector->Select(window_));
    if (kept.count > 0 && reader_->has_deferred()) {
      may_defer_ = false;
      return stream::Ready{};
    }
    ARROW_ASSIGN_OR_RAISE(stream::Step step, MakeBatch(kept));
    Record(kept);
    return step;
  }

  Result<stream::Step> MakeBatch(const Selection& kept) {
    if (kept.count == 0) return stream::Ready{};
    std::shared_ptr<arrow::Schema> schema = file_->output->schema;
    std::vector<ArrayPtr> arrays(schema->num_fields());
    int64_t bytes = 0;
    for (int i = 0; i < schema->num_fields(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, window_.columns().Column(i, kept));
      arrays[i] = IsCompact(*array->type) ? array : Relabel(array, schema->field(i)->type());
      bytes += BytesHeld(*array);
    }
    if (file_->output->compact) schema = WithTypesOf(*schema, arrays);
    ARROW_ASSIGN_OR_RAISE(ArrayPtr extra, file_->selector->ExtraColumn(window_, kept));
    if (extra) {
      ARROW_ASSIGN_OR_RAISE(schema,
                            schema->AddField(schema->num_fields(), arrow::field("", extra->type)));
      arrays.push_back(std::move(extra));
    }
    return stream::Item{arrow::RecordBatch::Make(schema, kept.count, std::move(arrays)), kept.count,
                        bytes};
  }

  void Record(const Selection& kept) {
    const RowSpan rows = window_.rows();
    const Window::Removals& removed = window_.removed;
    const bool is_first = rows_scanned_ == 0 && !group_->is_counted.exchange(true);
    rows_scanned_ += rows.count;
    execution().recorder->Update([&](Metrics& metrics) {
      metrics.row_groups += is_first ? 1 : 0;
      metrics.rows_scanned += rows.count;
      metrics.rows_removed_by_position_deletes += removed.by_positions;
      metrics.rows_removed_by_deletion_vectors += removed.by_vectors;
      metrics.rows_removed_by_equality_deletes += removed.by_keys;
      metrics.rows_removed_by_filter += rows.count - kept.count - removed.by_positions -
                                        removed.by_vectors - removed.by_keys - removed.otherwise;
      metrics.delete_apply_time += removed.seconds;
    });
  }

  const std::shared_ptr<Group> group_;
  OpenFile* const file_;
  stream::FileBytes bytes_;
  std::unique_ptr<RowGroupReader> reader_;
  Window window_;
  expr::ExprPtr narrowed_by_;
  const bool may_prune_;
  bool may_defer_;
  bool is_ready_ = false;
  int64_t rows_scanned_ = 0;
};

}  // namespace

stream::UnitPtr MakeRowGroupUnit(std::shared_ptr<OpenFile> file, stream::FileBytes bytes,
                                 std::unique_ptr<RowGroupReader> reader, expr::ExprPtr filter,
                                 int64_t most_rows) {
  return std::make_unique<RowGroupUnit>(
      std::make_shared<Group>(std::move(file), std::move(filter), most_rows), std::move(bytes),
      std::move(reader));
}

}  // namespace calve::read

#include "calve/aggregate.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "base/source_reader.h"
#include "scan/extreme.h"
#include "scan/passes.h"

namespace calve {
namespace scan {
namespace {

// Deletes and filters can empty the most promising files, so each round opens this many times more.
constexpr size_t kRoundGrowth = 8;

// The first pass counts what it reads: the files of which the manifests tell too little, and the
// most promising one for each extreme. Later passes read those that could still do better.
class Totals final : public BatchSource {
 public:
  Totals(std::unique_ptr<Passes> passes, const AggregateOptions& options)
      : counts_(options.count), passes_(std::move(passes)) {
    arrow::FieldVector fields;
    if (counts_) fields.push_back(arrow::field("count", arrow::int64(), /*nullable=*/false));
    for (const Measured& column : passes_->columns()) {
      const bool is_max = extremes_.size() >= options.min.size();
      extremes_.emplace_back(column.term, is_max);
      fields.push_back(
          column.field->WithName((is_max ? "max(" : "min(") + column.field->name() + ")"));
    }
    schema_ = arrow::schema(std::move(fields));
  }

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& /*number*/) override {
    if (std::exchange(is_given_, true)) return nullptr;
    ARROW_RETURN_NOT_OK(Find());
    arrow::ArrayVector row;
    if (counts_) {
      ARROW_ASSIGN_OR_RAISE(row.emplace_back(),
                            arrow::MakeArrayFromScalar(arrow::Int64Scalar(rows_), 1));
    }
    for (size_t i = 0; i < extremes_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(row.emplace_back(),
                            passes_->columns()[i].ArrayOf(extremes_[i].value()));
    }
    return arrow::RecordBatch::Make(schema_, 1, std::move(row));
  }

  void Cancel() override { passes_->Cancel(); }
  Metrics metrics() const override { return passes_->metrics(); }

 private:
  Status Find() {
    Passes::Choice first;
    if (passes_->may_skip() && !extremes_.empty()) {
      first = {[this](const task::ScanTask& task) { return ReadsAtOnce(task); },
               [this] { return TakeBest(1); }};
    }
    ARROW_RETURN_NOT_OK(Absorb(passes_->Plan(std::move(first)), rows_));
    std::vector<task::ScanTask> uncounted;
    for (size_t most = kRoundGrowth; !(counts_ && has_miscount_); most *= kRoundGrowth) {
      std::vector<task::ScanTask> tasks = TakeBest(std::min(most, closed_.size()));
      if (tasks.empty()) break;
      uncounted.insert(uncounted.end(), tasks.begin(), tasks.end());
      NarrowToImprovements(tasks);
      int64_t improvements = 0;
      ARROW_RETURN_NOT_OK(Absorb(passes_->Read(std::move(tasks)), improvements));
    }
    if (!counts_) return Status::OK();
    std::ranges::move(closed_, std::back_inserter(uncounted));
    if (has_miscount_) return Absorb(passes_->Read(std::move(uncounted)), rows_);
    for (const task::ScanTask& task : uncounted) {
      ARROW_RETURN_NOT_OK(AddRows(rows_, task.recorded_rows().value_or(0)));
    }
    return Status::OK();
  }

  bool ReadsAtOnce(const task::ScanTask& task) {
    if (counts_ && !task.recorded_rows()) return true;
    for (size_t i = 0; i < extremes_.size(); ++i) {
      const expr::Bounds bounds = BoundsIn(task, passes_->columns()[i]);
      if ((bounds.may_have_value || bounds.may_have_nan) &&
          extremes_[i].Promise(bounds).is_null()) {
        return true;
      }
    }
    closed_.push_back(task);
    return false;
  }

  // For each extreme, so many of the closed files that could improve it, in the order of the plan.
  std::vector<task::ScanTask> TakeBest(size_t most) {
    std::vector<bool> is_taken(closed_.size());
    for (size_t i = 0; i < extremes_.size(); ++i) {
      for (const size_t place : MostPromising(i, most)) is_taken[place] = true;
    }
    std::vector<task::ScanTask> taken;
    std::vector<task::ScanTask> left;
    for (size_t place = 0; place < closed_.size(); ++place) {
      (is_taken[place] ? taken : left).push_back(std::move(closed_[place]));
    }
    closed_ = std::move(left);
    return taken;
  }

  std::vector<size_t> MostPromising(size_t which, size_t most) const {
    const Extreme& extreme = extremes_[which];
    // While the first pass plans, the caller's thread changes the extremes.
    const expr::ExprPtr improves =
        (has_planned_ ? extreme : Extreme(passes_->columns()[which].term, true)).Improvement();
    std::vector<std::pair<format::Literal, size_t>> candidates;
    for (size_t place = 0; place < closed_.size(); ++place) {
      expr::Bounds bounds = BoundsIn(closed_[place], passes_->columns()[which]);
      format::Literal promise = extreme.Promise(bounds);
      const auto left = expr::Simplify(improves, [&](const expr::Term&) { return bounds; });
      if (!promise.is_null() && left->op != expr::Op::kFalse) {
        candidates.emplace_back(std::move(promise), place);
      }
    }
    std::ranges::stable_sort(candidates, [&](const auto& a, const auto& b) {
      return extreme.IsBetter(a.first, b.first);
    });
    std::vector<size_t> places;
    for (size_t i = 0; i < std::min(most, candidates.size()); ++i) {
      places.push_back(candidates[i].second);
    }
    return places;
  }

  // So that row groups and pages are pruned too.
  void NarrowToImprovements(std::vector<task::ScanTask>& tasks) const {
    std::vector<expr::ExprPtr> tests;
    tests.reserve(extremes_.size());
    for (const Extreme& extreme : extremes_) tests.push_back(extreme.Improvement());
    const expr::ExprPtr improves = expr::Or(std::move(tests));
    for (task::ScanTask& task : tasks) {
      task = {task.context, task.file,   task.deletes,
              task.start,   task.length, expr::And({task.residual, improves})};
    }
  }

  Status Absorb(const Result<Passes::Pass>& pass, int64_t& rows) {
    ARROW_RETURN_NOT_OK(pass.status());
    for (const auto& batch : *pass->reader) {
      ARROW_RETURN_NOT_OK(batch.status());
      ARROW_RETURN_NOT_OK(AddRows(rows, (*batch)->num_rows()));
      for (size_t i = 0; i < extremes_.size(); ++i) {
        ARROW_ASSIGN_OR_RAISE(const auto values, passes_->columns()[i].path.GetFlattened(**batch));
        extremes_[i].Add(*values);
      }
    }
    has_planned_ = true;
    has_miscount_ = has_miscount_ || *pass->has_miscount;
    return Status::OK();
  }

  const bool counts_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Extreme> extremes_;
  int64_t rows_ = 0;
  // The planning thread's, until the first pass ends.
  std::vector<task::ScanTask> closed_;
  bool has_planned_ = false;
  bool has_miscount_ = false;
  bool is_given_ = false;
  // Last, since its threads use the others.
  const std::unique_ptr<Passes> passes_;
};

}  // namespace
}  // namespace scan

Result<std::shared_ptr<Reader>> Aggregate(const Scan& scan, const AggregateOptions& options,
                                          const ReadOptions& read) {
  return Guarded([&]() -> Result<std::shared_ptr<Reader>> {
    std::vector<std::string> names = options.min;
    names.insert(names.end(), options.max.begin(), options.max.end());
    ReadOptions plain = read;
    plain.full_batches = plain.callers_decode = plain.compact_arrays = false;
    ARROW_ASSIGN_OR_RAISE(auto passes, scan::Passes::Make(scan.state(), names, plain));
    auto totals = std::make_shared<scan::Totals>(std::move(passes), options);
    return std::make_shared<SourceReader>(totals->schema(), totals);
  });
}

}  // namespace calve

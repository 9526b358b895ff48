#include "scan/top/winners.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "read/columns/constant_column.h"
#include "scan/batch_joiner.h"

namespace calve::scan::top {
namespace {

// An array is made for each value, so more rows are quicker read again.
constexpr size_t kMostCopiedFromKeys = 256;

struct Pick {
  int64_t position;
  int64_t rank;
};

read::ArrayPtr Int64s(std::vector<int64_t> values) {
  const read::Validity all{std::ssize(values)};
  return read::MakeLeaf(arrow::int64(), all, {arrow::Buffer::FromVector(std::move(values))});
}

// Selects rows by their positions, and adds their ranks. The search has applied the deletes.
class Picker final : public read::RowSelector {
 public:
  explicit Picker(std::vector<Pick> picks) : picks_(std::move(picks)) {
    std::ranges::sort(picks_, {}, &Pick::position);
    // Each span costs a window, so the more rows there are, the wider the gaps that one may cross.
    for (const Pick& pick : picks_) {
      const bool is_near =
          !spans_.empty() && pick.position - spans_.back().end() < std::ssize(picks_);
      const int64_t first = is_near ? spans_.back().end() : pick.position;
      read::Extend(spans_, {first, pick.position + 1 - first});
    }
  }

  std::vector<read::WantedKeysPtr> WantKeys(const task::ScanTask& /*task*/) override { return {}; }
  Result<Requested> Request(const task::ScanTask& /*task*/,
                            read::DeleteLoader* /*loader*/) override {
    return Requested{};
  }
  Result<read::Works> Settle(const read::FileReader& /*file*/) override { return read::Works(); }
  Result<Needs> Prepare(const read::FileReader& /*file*/, int64_t /*size*/) override {
    return Needs{.positions = true};
  }

  const read::RowSet* OnlyRows() const override { return &spans_; }
  bool RulesOut(read::RowSpan rows, runtime::Recorder& /*recorder*/) override {
    return Within(rows).empty();
  }

  Result<read::Selection> Select(read::Window& window) override {
    window.keep.assign(window.rows().count, 0);
    for (const Pick& pick : Within(window.rows()))
      window.keep[pick.position - window.rows().first] = 1;
    return window.Kept();
  }

  Result<read::ArrayPtr> ExtraColumn(const read::Window& window,
                                     const read::Selection& /*selected*/) override {
    std::vector<int64_t> ranks;
    for (const Pick& pick : Within(window.rows())) ranks.push_back(pick.rank);
    return Int64s(std::move(ranks));
  }

 private:
  std::span<const Pick> Within(read::RowSpan rows) const {
    return {std::ranges::lower_bound(picks_, rows.first, {}, &Pick::position),
            std::ranges::lower_bound(picks_, rows.end(), {}, &Pick::position)};
  }

  std::vector<Pick> picks_;
  read::RowSet spans_;
};

// The key that each column of the output is, if all are.
std::optional<std::vector<size_t>> AsKeys(const task::ScanContext& context,
                                          const SortOrder& order) {
  std::vector<size_t> places;
  for (const int32_t id : context.projection) {
    const auto key = std::ranges::find_if(order.keys(), [&](const Key& key) {
      return key.term.field_id == id && key.path.depth == 0;
    });
    if (key == order.keys().end()) return std::nullopt;
    const auto place = static_cast<size_t>(key - order.keys().begin());
    if (std::ranges::count(places, place) == 0) places.push_back(place);
  }
  return places;
}

Result<std::shared_ptr<arrow::RecordBatch>> TakeRows(
    const std::shared_ptr<arrow::RecordBatch>& batch, std::vector<int64_t> rows) {
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum taken,
                        arrow::compute::Take(batch, Int64s(std::move(rows))));
  return taken.record_batch();
}

}  // namespace

Result<Winners> Winners::Fetch(const Run& run, const std::vector<task::ScanTask>& tasks,
                               const SortOrder& order, const std::vector<Candidate>& rows) {
  Winners winners;
  ARROW_ASSIGN_OR_RAISE(winners.schema_, read::OutputSchema(*run.context));
  winners.places_.resize(rows.size());
  winners.batch_rows_ = run.options.batch_size;
  if (rows.empty() || run.context->projection.empty()) return winners;
  const auto keys = AsKeys(*run.context, order);
  ARROW_RETURN_NOT_OK(keys && rows.size() <= kMostCopiedFromKeys
                          ? winners.CopyKeys(*keys, order, rows)
                          : winners.ReadFiles(run, tasks, rows));
  return winners;
}

Status Winners::CopyKeys(const std::vector<size_t>& keys, const SortOrder& order,
                         const std::vector<Candidate>& rows) {
  for (const Candidate& row : rows) {
    std::vector<read::ArrayPtr> columns;
    for (const size_t key : keys) {
      read::ConstantColumn constant(order.keys()[key].term.type, row.keys[key]);
      ARROW_ASSIGN_OR_RAISE(const read::ArrayPtr value, constant.Get(1));
      columns.push_back(read::Relabel(value, schema_->fields().at(columns.size())->type()));
    }
    places_[parts_.size()] = {parts_.size(), 0};
    parts_.push_back(arrow::RecordBatch::Make(schema_, 1, std::move(columns)));
  }
  return Status::OK();
}

Status Winners::ReadFiles(const Run& run, const std::vector<task::ScanTask>& tasks,
                          const std::vector<Candidate>& rows) {
  std::map<size_t, std::vector<Pick>> by_task;
  for (int64_t rank = 0; const Candidate& row : rows)
    by_task[row.place.first].push_back({row.place.second, rank++});
  const Feed feed = [&](read::TaskUnits& units, stream::Stream& stream) {
    for (auto& [place, picks] : by_task) {
      if (!stream.WaitForRoom()) break;
      const task::ScanTask& found = tasks[place];
      ARROW_ASSIGN_OR_RAISE(
          read::KeyedUnit unit,
          units.UnitFor({run.context, found.file, {}, found.start, found.length, expr::True()},
                        std::make_shared<Picker>(std::move(picks))));
      unit.unit = run.openings->Through(place, std::move(unit.unit));
      units.queue().Add(std::move(unit), stream);
    }
    units.queue().Flush(stream, /*is_last=*/true);
    return Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const std::vector<stream::Item> items, RunPass(run, feed));

  int64_t count = 0;
  int64_t bytes = 0;
  for (const stream::Item& item : items) {
    const auto batch = std::static_pointer_cast<arrow::RecordBatch>(item.value);
    arrow::ArrayVector columns = batch->columns();
    const auto& ranks = static_cast<const arrow::Int64Array&>(*columns.back());
    for (int64_t row = 0; row < item.rows; ++row) places_[ranks.Value(row)] = {parts_.size(), row};
    columns.pop_back();
    parts_.push_back(arrow::RecordBatch::Make(schema_, item.rows, std::move(columns)));
    count += item.rows;
    bytes += item.bytes;
  }
  if (count != std::ssize(rows)) {
    return Status::IOError("the data files gave ", count, " of the ", rows.size(),
                           " rows that were just found in them: one was replaced, or is damaged");
  }
  const int64_t fitting = read::BatchBytes(run.execution.memory->limit()) / (bytes / count + 1);
  batch_rows_ = std::clamp<int64_t>(fitting, 1, run.options.batch_size);
  return Status::OK();
}

// Joining all parts first could pass what one array holds.
Result<std::shared_ptr<arrow::RecordBatch>> Winners::Next() {
  const std::span<const Place> places =
      std::span(places_).subspan(given_, std::min(batch_rows_, places_.size() - given_));
  given_ += places.size();
  if (places.empty()) return nullptr;
  if (parts_.empty())
    return arrow::RecordBatch::Make(schema_, std::ssize(places), arrow::ArrayVector());

  std::map<size_t, std::vector<size_t>> by_part;
  for (size_t i = 0; i < places.size(); ++i) by_part[places[i].part].push_back(i);
  BatchJoiner::Parts pieces;
  std::vector<int64_t> in_joined(places.size());
  for (int64_t joined_rows = 0; const auto& [part, members] : by_part) {
    std::vector<int64_t> rows;
    for (const size_t i : members) {
      rows.push_back(places[i].row);
      in_joined[i] = joined_rows++;
    }
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), TakeRows(parts_[part], std::move(rows)));
  }
  ARROW_ASSIGN_OR_RAISE(const auto joined, BatchJoiner::Join(pieces));
  return TakeRows(joined, std::move(in_joined));
}

}  // namespace calve::scan::top

#include "output/run_writer.h"

#include <arrow/array/builder_base.h>
#include <arrow/array/concatenate.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/recycling_pool.h"

namespace calve::output {
namespace {

// An encoder pays for each column of each range, so shorter ranges are worth copying together.
constexpr int64_t kShortRangeRows = 256;
constexpr size_t kMostRangesJoined = 256;
// Rows differ in size, so a guess at how many will fit leaves some room.
constexpr double kFilling = 0.9;

Result<std::shared_ptr<arrow::Array>> JoinColumn(Rows rows, int column, int64_t count) {
  const auto& type = rows.front().batch->schema()->field(column)->type();
  const arrow::Type::type id = type->id();
  // A builder needs no slice of each range, but does not keep every type as it is.
  if (arrow::is_primitive(id) || arrow::is_base_binary_like(id) ||
      arrow::is_fixed_size_binary(id)) {
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(type, runtime::RecyclingPool()));
    ARROW_RETURN_NOT_OK(builder->Reserve(count));
    for (const RowRange& range : rows) {
      ARROW_RETURN_NOT_OK(
          builder->AppendArraySlice(*range.batch->column_data()[column], range.first, range.count));
    }
    return builder->Finish();
  }
  arrow::ArrayVector slices;
  for (const RowRange& range : rows) {
    slices.push_back(range.batch->column(column)->Slice(range.first, range.count));
  }
  return arrow::Concatenate(slices, runtime::RecyclingPool());
}

Result<RowRange> JoinRanges(Rows rows) {
  int64_t count = 0;
  for (const RowRange& range : rows) count += range.count;
  const auto& schema = rows.front().batch->schema();
  arrow::ArrayVector columns(schema->num_fields());
  for (int column = 0; column < schema->num_fields(); ++column) {
    ARROW_ASSIGN_OR_RAISE(columns[column], JoinColumn(rows, column, count));
  }
  return RowRange{arrow::RecordBatch::Make(schema, count, std::move(columns)), 0, count};
}

std::vector<RowRange> JoinShortRanges(std::vector<RowRange> ranges) {
  std::vector<RowRange> joined;
  for (size_t at = 0; at < ranges.size();) {
    size_t end = at;
    while (end < std::min(ranges.size(), at + kMostRangesJoined) &&
           ranges[end].count < kShortRangeRows) {
      ++end;
    }
    if (end - at > 1) {
      // Not every type can be joined.
      if (auto range = JoinRanges(Rows(ranges).subspan(at, end - at)); range.ok()) {
        joined.push_back(*std::move(range));
        at = end;
        continue;
      }
    }
    for (end = std::max(end, at + 1); at < end; ++at) joined.push_back(std::move(ranges[at]));
  }
  return joined;
}

std::vector<RowRange> FirstRows(Rows rows, int64_t count) {
  std::vector<RowRange> first;
  for (const RowRange& range : rows) {
    if (count == 0) break;
    first.push_back({range.batch, range.first, std::min(range.count, count)});
    count -= first.back().count;
  }
  return first;
}

// Lets go of the batches that are done.
void DropRows(std::span<RowRange>& rows, int64_t count) {
  for (; !rows.empty() && count >= rows.front().count; rows = rows.subspan(1)) {
    count -= std::exchange(rows.front(), {}).count;
  }
  if (count == 0) return;
  rows.front().first += count;
  rows.front().count -= count;
}

// Going by `piece`. Fewer than its own if it does not fit.
int64_t RowsThatFit(const Piece& piece, int64_t room) {
  constexpr double kPlenty = 0x1p62;
  const double rows = kFilling * static_cast<double>(piece.rows) * static_cast<double>(room) /
                      static_cast<double>(piece.file_bytes + 1);
  return static_cast<int64_t>(std::clamp(rows, 1.0, kPlenty));
}

Status WritePieces(Run& run, const Encoder& encoder, int64_t room, Sequencer& sequencer) {
  run.ranges = JoinShortRanges(std::move(run.ranges));
  int64_t most_rows = std::numeric_limits<int64_t>::max();
  for (std::span<RowRange> rest = run.ranges; !rest.empty();) {
    ARROW_ASSIGN_OR_RAISE(PiecePtr piece, encoder.Encode(FirstRows(rest, most_rows)));
    most_rows = RowsThatFit(*piece, room);
    if (piece->file_bytes > room && piece->rows > 1) continue;
    DropRows(rest, piece->rows);
    ARROW_RETURN_NOT_OK(sequencer.Put(run, std::move(piece), rest.empty()));
  }
  return Status::OK();
}

}  // namespace

Status WriteRun(Run run, const Encoder& encoder, int64_t room, Sequencer& sequencer) {
  const Status status = Guarded([&] { return WritePieces(run, encoder, room, sequencer); });
  if (!status.ok()) sequencer.Fail(status);
  return status;
}

}  // namespace calve::output

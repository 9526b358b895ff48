#include "output/repeats.h"

#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <random>

#include "output/batch_cells.h"

namespace calve::output {
namespace {

constexpr int64_t kSampleRows = 2048;
constexpr int64_t kFewestSampledFrom = 8 * kSampleRows;
// How often a typical value must occur.
constexpr double kFewestRepeats = 8;

struct ColumnSample {
  // Two draws are equal as often as a typical value occurs in `rows`, so that gives its count.
  bool HasFewRepeats(int64_t rows) const {
    const auto equal_pairs = static_cast<double>(values - std::ssize(hashes));
    const double present = static_cast<double>(rows * values) / kSampleRows;
    const double pairs = static_cast<double>(values * (values - 1)) / 2;
    // Where most draws are repeats, they no longer count the pairs.
    return 2 * std::ssize(hashes) > values && equal_pairs * present < kFewestRepeats * pairs;
  }

  int64_t values = 0;
  ankerl::unordered_dense::set<uint64_t> hashes;
};

// At random, since even steps would miss the repeats of a sorted column.
std::vector<int64_t> DrawRows(int64_t count) {
  std::mt19937_64 random(count);
  std::vector<int64_t> drawn(kSampleRows);
  for (int64_t& row : drawn) row = static_cast<int64_t>(random() % count);
  std::ranges::sort(drawn);
  return drawn;
}

}  // namespace

Result<std::vector<int>> ColumnsWithFewRepeats(Rows rows) {
  std::vector<int> columns;
  int64_t count = 0;
  for (const RowRange& range : rows) count += range.count;
  if (count < kFewestSampledFrom) return columns;
  ARROW_ASSIGN_OR_RAISE(BatchCells cells, BatchCells::Make(rows.front().batch->schema()));
  std::vector<ColumnSample> samples(cells.columns());
  const std::vector<int64_t> drawn = DrawRows(count);
  auto next = drawn.begin();
  int64_t first = 0;
  TextBuffer text;
  for (const RowRange& range : rows) {
    cells.Show(*range.batch);
    for (; next != drawn.end() && *next < first + range.count; ++next) {
      for (size_t column = 0; column < cells.columns(); ++column) {
        const Cell cell = cells.At(column, range.first + *next - first);
        if (cell.is_null() || cell.shape() == Shape::kNested) continue;
        const bool has_bytes = cell.formatter().bytes != nullptr;
        text.Clear();
        if (!has_bytes) ARROW_RETURN_NOT_OK(cell.AppendText(text));
        ++samples[column].values;
        samples[column].hashes.insert(
            std::hash<std::string_view>()(has_bytes ? cell.bytes() : text.view()));
      }
    }
    first += range.count;
  }
  for (int column = 0; column < std::ssize(samples); ++column) {
    if (samples[column].HasFewRepeats(count)) columns.push_back(column);
  }
  return columns;
}

}  // namespace calve::output

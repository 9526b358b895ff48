#include "output/gatherer.h"

#include <algorithm>
#include <utility>

namespace calve::output {
namespace {

constexpr int64_t kMostRunRows = int64_t{1} << 20U;
// Each costs memory of its own, however few its rows.
constexpr int64_t kBytesPerArray = 256;
constexpr int64_t kBytesPerRange = 2 * sizeof(RowRange);
constexpr int64_t kBytesPerPartition = 256;

}  // namespace

void Gatherer::Add(SortedBatch batch) {
  for (auto& [partition, range] : batch.parts) {
    if (budget_.run_bytes == 0) {
      made_.push_back({runs_++, std::move(partition), {std::move(range)}});
      continue;
    }
    const auto bytes_per_row =
        static_cast<double>(batch.bytes + kBytesPerArray * range.batch->num_columns()) /
        static_cast<double>(range.batch->num_rows());
    const auto [found, is_new] = filling_.try_emplace(partition);
    if (is_new) added_bytes_ += kBytesPerPartition + std::ssize(partition);
    Filling& filling = found->second;
    while (range.count > 0) {
      const int64_t count = std::min(range.count, kMostRunRows - filling.rows);
      const int64_t bytes =
          static_cast<int64_t>(bytes_per_row * static_cast<double>(count)) + kBytesPerRange;
      filling.ranges.push_back({range.batch, range.first, count});
      filling.rows += count;
      filling.bytes += bytes;
      added_bytes_ += bytes;
      range.first += count;
      range.count -= count;
      if (filling.rows == kMostRunRows || filling.bytes >= budget_.run_bytes)
        End(partition, filling);
    }
  }
  if (added_bytes_ >= budget_.gathered_bytes) Flush();
}

void Gatherer::Flush() {
  for (auto& [partition, filling] : filling_) End(partition, filling);
  filling_.clear();
  added_bytes_ = 0;
}

void Gatherer::End(const std::string& partition, Filling& filling) {
  if (filling.rows > 0) made_.push_back({runs_++, partition, std::exchange(filling, {}).ranges});
}

Run Gatherer::Take() {
  Run run = std::move(made_.front());
  made_.pop_front();
  return run;
}

}  // namespace calve::output

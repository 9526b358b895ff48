#include "changes/comparison.h"

#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <cstdlib>
#include <numeric>
#include <ranges>

#include "changes/row_decoder.h"

namespace calve::changes {
namespace {

// Rows are spelled this many at a time, so that their records stay in the processor's cache.
constexpr int64_t kRowsAtOnce = 2048;
constexpr int64_t kSieveShare = 8;

ChangeType TypeOf(int64_t count) { return count < 0 ? ChangeType::kDelete : ChangeType::kInsert; }

// Drops the values for which `goes(place)`.
template <typename Value, typename Test>
void DropWhere(std::vector<Value>& values, const Test& goes) {
  size_t kept = 0;
  for (size_t place = 0; place < values.size(); ++place) {
    if (!goes(place)) values[kept++] = values[place];
  }
  values.resize(kept);
}

int64_t LedgerMemory(const ComparisonOptions& options) {
  return options.memory - options.memory / kSieveShare;
}

}  // namespace

// Turns the outcomes of one bucket into batches, a bounded amount of work a step.
class Comparison::DrainUnit final : public stream::Unit {
 public:
  DrainUnit(Comparison& owner, std::unique_ptr<Bucket> bucket, Rule rule, int64_t memory)
      : owner_(owner),
        passes_on_(rule == Rule::kNet && owner.has_key()),
        drain_(std::move(bucket), rule, owner.storage_, memory),
        decoder_(owner.shape_) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (!std::exchange(is_ready_, true)) return stream::Ready{};
    if (next_ == outcomes_.size() && !drain_.is_done()) ARROW_RETURN_NOT_OK(Refill());
    while (next_ < outcomes_.size() && HasRoomFor(outcomes_[next_])) Decode(outcomes_[next_]);
    if (next_ == outcomes_.size() && !drain_.is_done()) return stream::Ready{};
    if (decoder_.rows() == 0) return stream::Done{};
    const int64_t bytes = decoder_.bytes();
    ARROW_ASSIGN_OR_RAISE(const BatchPtr batch, decoder_.Finish());
    return stream::Item{batch, batch->num_rows(), bytes};
  }

  const std::string& name() const override { return name_; }

 private:
  Status Refill() {
    next_ = 0;
    ARROW_ASSIGN_OR_RAISE(outcomes_, drain_.Step());
    if (!passes_on_) return Status::OK();
    std::vector<Record*> records;
    records.reserve(outcomes_.size());
    for (const Outcome& outcome : outcomes_) records.push_back(outcome.record);
    ARROW_ASSIGN_OR_RAISE(const std::vector<uint8_t> settled, owner_.Pair(records));
    DropWhere(outcomes_, [&](size_t i) { return settled[i] == 0; });
    return Status::OK();
  }

  // An empty batch takes anything, so that no update is ever split.
  bool HasRoomFor(const Outcome& outcome) const {
    const int64_t rows = decoder_.rows() + (outcome.after != nullptr ? 2 : 1);
    return decoder_.rows() == 0 ||
           (rows <= owner_.options_.batch.rows && decoder_.bytes() < owner_.options_.batch.bytes);
  }

  // One copy at a time, since a count may be far more than a batch.
  void Decode(const Outcome& outcome) {
    const Record& record = *outcome.record;
    decoder_.Add(record, outcome.after ? ChangeType::kUpdateBefore : TypeOf(record.count));
    if (outcome.after != nullptr) decoder_.Add(*outcome.after, ChangeType::kUpdateAfter);
    if (++copies_ < std::abs(record.count)) return;
    copies_ = 0;
    ++next_;
  }

  Comparison& owner_;
  const bool passes_on_;
  const std::string name_;
  Drain drain_;
  RowDecoder decoder_;
  bool is_ready_ = false;
  std::vector<Outcome> outcomes_;
  size_t next_ = 0;
  int64_t copies_ = 0;
};

Comparison::Comparison(const RowShape& shape, const ComparisonOptions& options,
                       const std::shared_ptr<runtime::MemoryAccount>& memory)
    : shape_(shape),
      options_(options),
      netting_memory_(has_key() ? LedgerMemory(options) / 3 * 2 : LedgerMemory(options)),
      storage_{std::make_shared<io::SpillFile>(options.spill_directory, "rows to compare"), memory},
      sieve_(std::in_place, options.expected_rows, options.memory / kSieveShare, memory),
      netting_(storage_.Allowing(netting_memory_)),
      pairing_(storage_.Allowing(LedgerMemory(options) - netting_memory_)) {}

Status Comparison::Hold(const arrow::RecordBatch& batch, Sign sign) {
  holds_rows_ = true;
  const std::vector<read::ArrayPtr>& columns = batch.column_data();
  const arrow::ArrayData* const is_reversed =
      columns.size() > shape_.compared.size() ? columns.back().get() : nullptr;
  RowEncoder encoder(shape_, columns);
  std::vector<uint64_t> hashes;
  for (int64_t first = 0; first < batch.num_rows(); first += kRowsAtOnce) {
    for (int64_t row = first; row < std::min(first + kRowsAtOnce, batch.num_rows()); ++row) {
      const bool reversed = is_reversed && arrow::bit_util::GetBit(is_reversed->buffers[1]->data(),
                                                                   is_reversed->offset + row);
      encoder.Add(row, reversed ? -sign : sign);
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<Record*> records, encoder.Take());
    hashes.clear();
    for (const Record* record : records) {
      sieve_->Prefetch(hashes.emplace_back(has_key() ? HashOf(record->key()) : record->hash));
    }
    for (const uint64_t hash : hashes) sieve_->Add(hash);
    ARROW_RETURN_NOT_OK(netting_.Enter(records, Rule::kNet));
  }
  return Status::OK();
}

Result<BatchPtr> Comparison::Pass(const arrow::RecordBatch& batch, Sign sign) {
  std::vector<read::ArrayPtr> columns = batch.column_data();
  int64_t count = batch.num_rows();
  if (holds_rows_) {
    RowEncoder encoder(shape_, batch.column_data());
    std::vector<uint8_t> is_given(count, 1);
    for (int64_t first = 0; first < count; first += kRowsAtOnce) {
      std::vector<uint32_t> rows(std::min(kRowsAtOnce, count - first));
      std::iota(rows.begin(), rows.end(), static_cast<uint32_t>(first));
      ARROW_RETURN_NOT_OK(PassSome(encoder, std::move(rows), sign, is_given));
    }
    std::vector<uint32_t> given;
    for (uint32_t row = 0; row < is_given.size(); ++row) {
      if (is_given[row] != 0) given.push_back(row);
    }
    if (given.empty()) return nullptr;
    for (read::ArrayPtr& column : columns | std::views::take(shape_.given.size())) {
      ARROW_ASSIGN_OR_RAISE(column, read::Select(column, read::Selection::Of(count, given)));
    }
    count = std::ssize(given);
  }
  return shape_.Mark(columns, std::vector(count, TypeOf(sign)));
}

// Clears `is_given` for each of these rows that cancels another, or has to wait.
Status Comparison::PassSome(RowEncoder& encoder, std::vector<uint32_t> rows, Sign sign,
                            std::span<uint8_t> is_given) {
  if (has_key()) {
    std::vector<uint64_t> hashes;
    hashes.reserve(rows.size());
    for (const uint32_t row : rows) sieve_->Prefetch(hashes.emplace_back(encoder.KeyHash(row)));
    DropWhere(rows, [&](size_t i) { return !sieve_->MayHave(hashes[i]); });
  }
  for (const uint32_t row : rows) encoder.Add(row, sign);
  ARROW_ASSIGN_OR_RAISE(std::vector<Record*> records, encoder.Take());
  const auto drop = [&](const auto& goes) {
    DropWhere(rows, goes);
    DropWhere(records, goes);
  };
  if (!has_key()) drop([&](size_t i) { return !sieve_->MayHave(records[i]->hash); });

  ARROW_ASSIGN_OR_RAISE(std::vector<uint8_t> settled, netting_.Enter(records, Rule::kCancel));
  for (size_t i = 0; i < rows.size(); ++i) is_given[rows[i]] = settled[i];
  if (!has_key()) return Status::OK();
  drop([&](size_t i) { return settled[i] == 0; });
  ARROW_ASSIGN_OR_RAISE(settled, Pair(records));
  for (size_t i = 0; i < rows.size(); ++i) is_given[rows[i]] = settled[i];
  return Status::OK();
}

Result<std::vector<uint8_t>> Comparison::Pair(std::span<Record* const> records) {
  for (Record* record : records) record->hash = HashOf(record->key());
  return pairing_.Enter(records, Rule::kPair);
}

Result<std::vector<stream::UnitPtr>> Comparison::DrainUnits(Rule rule) {
  sieve_.reset();
  const int64_t memory = 2 * options_.memory / options_.threads;
  ARROW_ASSIGN_OR_RAISE(auto buckets, (rule == Rule::kNet ? netting_ : pairing_).TakeBuckets());
  std::vector<stream::UnitPtr> units;
  units.reserve(buckets.size());
  for (std::unique_ptr<Bucket>& bucket : buckets) {
    units.push_back(std::make_unique<DrainUnit>(*this, std::move(bucket), rule, memory));
  }
  return units;
}

}  // namespace calve::changes

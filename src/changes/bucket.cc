#include "changes/bucket.h"

#include <utility>

namespace calve::changes {
namespace {

constexpr int64_t kMinChunkSize = 1 << 10;
constexpr int64_t kMaxChunkSize = 128 << 10;
// So that a chunk for each bucket of a ledger takes a quarter of the allowance.
constexpr int64_t kChunksPerAllowance = 128;
constexpr size_t kFirstSlotCount = 16;
// A table that doubles at three quarters full has fewer than this many slots for a record.
constexpr int64_t kMaxSlotsPerRecord = 3;
// How many records' memory is asked for at once.
constexpr size_t kLookAhead = 32;
constexpr size_t kMaxPrefetchedBytes = 256;

bool HaveSameSign(const Record& a, const Record& b) { return (a.count < 0) == (b.count < 0); }

}  // namespace

Storage Storage::Allowing(int64_t bytes, bool spills) const {
  return {file, memory,
          std::make_shared<runtime::MemoryAccount>(std::make_shared<runtime::MemoryBudget>(bytes)),
          spills};
}

Bucket::Bucket(Storage storage, int hash_bits)
    : storage_(std::move(storage)),
      hash_bits_(hash_bits),
      chunk_size_(std::clamp(storage_.allowance->limit() / kChunksPerAllowance, kMinChunkSize,
                             kMaxChunkSize)),
      memory_(storage_.memory, 0),
      allowed_(storage_.allowance, 0),
      slots_(kFirstSlotCount) {}

int64_t Bucket::bytes_to_load() const {
  return record_bytes_ + count_ * kMaxSlotsPerRecord * static_cast<int64_t>(sizeof(Slot));
}

// The slot of the record that matches, or else the empty one where it would go.
template <typename Matches>
size_t Bucket::Find(uint64_t hash, const Matches& matches) const {
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  while (slots_[at].record != nullptr &&
         (slots_[at].hash != hash || !matches(*slots_[at].record))) {
    at = (at + 1) & mask;
  }
  return at;
}

const Record* Bucket::Opposite(const Record& record) const {
  const auto is_opposite = [&](const Record& other) {
    return !HaveSameSign(other, record) && other.key() == record.key();
  };
  return slots_[Find(record.hash, is_opposite)].record;
}

// First every slot and then what they hold, so that the cache misses of each kind overlap.
void Bucket::Prefetch(std::span<Record* const> records, std::span<const uint32_t> picks) const {
  for (const uint32_t pick : picks) {
    __builtin_prefetch(&slots_[records[pick]->hash & (slots_.size() - 1)]);
  }
  for (const uint32_t pick : picks) {
    const Record& record = *records[pick];
    const Record* const likely =
        slots_[Find(record.hash, [](const Record&) { return true; })].record;
    const size_t size = std::min(sizeof(Record) + record.identity_end, kMaxPrefetchedBytes);
    for (size_t at = 0; likely != nullptr && at < size; at += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const char*>(likely) + at);
    }
  }
}

Status Bucket::Enter(std::span<Record* const> records, std::span<const uint32_t> picks, Rule rule,
                     std::span<uint8_t> settled) {
  size_t i = 0;
  for (; i < picks.size() && !is_spilled_; ++i) {
    if (i % kLookAhead == 0) {
      Prefetch(records, picks.subspan(i, std::min(kLookAhead, picks.size() - i)));
    }
    ARROW_ASSIGN_OR_RAISE(settled[picks[i]], EnterInTable(*records[picks[i]], rule));
  }
  for (; i < picks.size(); ++i) {
    ARROW_RETURN_NOT_OK(Append(*records[picks[i]]));
    if (std::cmp_greater(chunk_bytes_, chunk_size_)) ARROW_RETURN_NOT_OK(WriteChunks());
  }
  return Status::OK();
}

Result<bool> Bucket::EnterInTable(const Record& record, Rule rule) {
  Slot& slot = slots_[Find(record.hash, [&](const Record& other) {
    return rule == Rule::kPair ? HaveSameSign(other, record) && other.key() == record.key()
                               : other.identity() == record.identity();
  })];
  Record* const known = slot.record;
  if (rule == Rule::kCancel && (!known || known->count == 0 || HaveSameSign(*known, record))) {
    return true;
  }
  if (known != nullptr) {
    if (rule == Rule::kPair) return known->has_rival = true;
    known->count += record.count;
    return false;
  }
  const int64_t held = memory_.bytes();
  slot.hash = record.hash;
  ARROW_ASSIGN_OR_RAISE(slot.record, Append(record));
  if (std::cmp_greater(count_ * 4, slots_.size() * 3)) GrowTable();
  if (memory_.bytes() > held && storage_.may_spill &&
      storage_.allowance->used() > storage_.allowance->limit()) {
    ARROW_RETURN_NOT_OK(Spill());
  }
  return false;
}

Result<Record*> Bucket::Append(const Record& record) {
  const size_t size = record.footprint();
  if (chunks_.empty() ||
      std::cmp_greater(chunks_.back().used + size, chunks_.back().buffer->size())) {
    if (is_spilled_) ARROW_RETURN_NOT_OK(WriteChunks());
    // A large record gets a chunk that it fills, or else nearly half of each could stay empty.
    ARROW_ASSIGN_OR_RAISE(auto buffer,
                          arrow::AllocateBuffer(size > chunk_size_ / 4 ? size : chunk_size_));
    chunk_bytes_ += buffer->size();
    chunks_.push_back({std::move(buffer)});
    Recount();
  }
  Chunk& chunk = chunks_.back();
  uint8_t* const place =
      chunk.buffer->mutable_data() + std::exchange(chunk.used, chunk.used + size);
  std::memcpy(place, &record, size);
  has_several_hashes_ |= std::exchange(last_hash_, record.hash) != record.hash && count_ > 0;
  ++count_;
  record_bytes_ += static_cast<int64_t>(size);
  return reinterpret_cast<Record*>(place);
}

void Bucket::GrowTable() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  for (const Slot& slot : old) {
    if (slot.record != nullptr) slots_[Find(slot.hash, [](const Record&) { return false; })] = slot;
  }
  Recount();
}

Status Bucket::Spill() {
  is_spilled_ = true;
  slots_ = std::vector<Slot>();
  return WriteChunks();
}

Status Bucket::WriteChunks() {
  for (const Chunk& chunk : chunks_) {
    ARROW_ASSIGN_OR_RAISE(const auto extent,
                          storage_.file->Write({chunk.buffer->data(), chunk.used}));
    extents_.push_back(extent);
  }
  chunks_.clear();
  chunk_bytes_ = 0;
  Recount();
  return Status::OK();
}

void Bucket::Recount() {
  const int64_t bytes = chunk_bytes_ + static_cast<int64_t>(slots_.size() * sizeof(Slot));
  memory_.Resize(bytes);
  allowed_.Resize(bytes);
}

Status Bucket::Seal() { return is_spilled_ ? WriteChunks() : Status::OK(); }

Result<std::vector<Record*>> Bucket::Next() {
  if (!extents_.empty()) {
    const io::SpillFile::Extent extent = extents_.front();
    extents_.pop_front();
    chunks_.clear();
    chunks_given_ = 0;
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(extent.size));
    ARROW_RETURN_NOT_OK(storage_.file->Take(extent, buffer->mutable_data()));
    chunks_.push_back({std::move(buffer), static_cast<size_t>(extent.size)});
  }
  if (chunks_given_ == chunks_.size()) return std::vector<Record*>();
  const Chunk& chunk = chunks_[chunks_given_++];
  return RecordsIn(chunk.buffer->mutable_data(), chunk.used);
}

}  // namespace calve::changes

#include "runtime/recycling_pool.h"

#include <arrow/memory_pool.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"

namespace calve::runtime {
namespace {

constexpr int64_t kSmallestBlock = 32 << 10;
constexpr int64_t kLargestBlock = 32 << 20;
constexpr int kSizesPerDoubling = 8;

// Zero for a request that is only passed on.
int64_t BlockSize(int64_t size, int64_t alignment) {
  if (!kRecycles || size < kSmallestBlock || size > kLargestBlock ||
      alignment != arrow::kDefaultBufferAlignment) {
    return 0;
  }
  const auto step =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size))) / kSizesPerDoubling;
  return (size + step - 1) / step * step;
}

class Recycler final : public arrow::MemoryPool {
 public:
  static Recycler& Get() {
    static auto* const recycler = new Recycler;
    return *recycler;
  }

  void ChangeAllowance(int64_t bytes) {
    std::unique_lock lock(mutex_);
    allowance_ += bytes;
    if (kept_bytes_ > allowance_) FreeAll(lock);
  }

  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    const int64_t block = BlockSize(size, alignment);
    if (block == 0) return base_.Allocate(size, alignment, out);
    *out = TakeKept(block);
    return *out ? Status::OK() : base_.Allocate(block, out);
  }

  Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                    uint8_t** bytes) override {
    const int64_t old_block = BlockSize(old_size, alignment);
    if (old_block == BlockSize(new_size, alignment)) {
      return old_block > 0 ? Status::OK() : base_.Reallocate(old_size, new_size, alignment, bytes);
    }
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *bytes, std::min(old_size, new_size));
    Free(std::exchange(*bytes, moved), old_size, alignment);
    return Status::OK();
  }

  void Free(uint8_t* bytes, int64_t size, int64_t alignment) override {
    const int64_t block = BlockSize(size, alignment);
    if (block == 0) return base_.Free(bytes, size, alignment);
    std::unique_lock lock(mutex_);
    if (kept_bytes_ + block <= allowance_) {
      kept_[block].push_back(bytes);
      kept_bytes_ += block;
      return;
    }
    // What has piled up is of sizes that are no longer asked for.
    FreeAll(lock);
    base_.Free(bytes, block);
  }

  int64_t bytes_allocated() const override { return base_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return base_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return base_.num_allocations(); }
  std::string backend_name() const override { return base_.backend_name(); }

 private:
  // A forked child frees the batches that it inherits, so it must not inherit the lock held.
  Recycler() {
    const auto unlock = [] { Get().mutex_.unlock(); };
    pthread_atfork([] { Get().mutex_.lock(); }, unlock, unlock);
  }

  uint8_t* TakeKept(int64_t block) {
    const std::lock_guard lock(mutex_);
    std::vector<uint8_t*>& blocks = kept_[block];
    if (blocks.empty()) return nullptr;
    uint8_t* const last = blocks.back();
    blocks.pop_back();
    kept_bytes_ -= block;
    return last;
  }

  // Lets go of the lock.
  void FreeAll(std::unique_lock<std::mutex>& lock) {
    const auto all = std::exchange(kept_, {});
    kept_bytes_ = 0;
    lock.unlock();
    for (const auto& [size, blocks] : all) {
      for (uint8_t* const bytes : blocks) base_.Free(bytes, size);
    }
  }

  arrow::MemoryPool& base_ = *arrow::default_memory_pool();
  std::mutex mutex_;
  std::map<int64_t, std::vector<uint8_t*>> kept_;
  int64_t kept_bytes_ = 0;
  int64_t allowance_ = 0;
};

}  // namespace

arrow::MemoryPool* RecyclingPool() { return &Recycler::Get(); }

RecyclingAllowance::RecyclingAllowance(int64_t bytes) : bytes_(bytes) {
  Recycler::Get().ChangeAllowance(bytes);
}

RecyclingAllowance::~RecyclingAllowance() { Recycler::Get().ChangeAllowance(-bytes_); }

}  // namespace calve::runtime

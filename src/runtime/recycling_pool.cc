#include "runtime/recycling_pool.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>

#include "base/status.h"
#include "runtime/block_heap.h"

namespace calve::runtime {
namespace {

constexpr int64_t kSmallestBlock = 16 << 10;
constexpr int64_t kBlockStep = 256;
// So that a run of short scans does not ask the kernel anew for each.
constexpr int64_t kAlwaysKept = 16 << 20;

// Zero for a request that is only passed on.
int64_t BlockSize(int64_t size, int64_t alignment) {
  if (!kRecycles || size < kSmallestBlock || size > BlockHeap::kLargestBlock ||
      alignment > kBlockStep) {
    return 0;
  }
  return (size + kBlockStep - 1) / kBlockStep * kBlockStep;
}

class Recycler final : public arrow::MemoryPool {
 public:
  static Recycler& Get() {
    static auto* const recycler = new Recycler;
    return *recycler;
  }

  void AllowIdle(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    heap_.AllowIdle(bytes);
  }

  void EndAllowance(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    heap_.EndAllowance(bytes);
  }

  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (const int64_t block = BlockSize(size, alignment)) {
      const std::scoped_lock lock(mutex_);
      *out = heap_.Take(block);
      if (*out == nullptr) return Status::OutOfMemory("out of memory, for ", size, " bytes");
    } else {
      ARROW_RETURN_NOT_OK(base_.Allocate(size, alignment, out));
    }
    counts_.DidAllocateBytes(size);
    return Status::OK();
  }

  Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                    uint8_t** bytes) override {
    if (ResizeInPlace(*bytes, BlockSize(old_size, alignment), BlockSize(new_size, alignment))) {
      counts_.DidReallocateBytes(old_size, new_size);
      return Status::OK();
    }
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *bytes, std::min(old_size, new_size));
    Free(std::exchange(*bytes, moved), old_size, alignment);
    return Status::OK();
  }

  void Free(uint8_t* bytes, int64_t size, int64_t alignment) override {
    counts_.DidFreeBytes(size);
    const int64_t block = BlockSize(size, alignment);
    if (block == 0) return base_.Free(bytes, size, alignment);
    const std::scoped_lock lock(mutex_);
    heap_.Give(bytes, block);
  }

  int64_t bytes_allocated() const override { return counts_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return counts_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return counts_.num_allocations(); }
  std::string backend_name() const override { return "calve"; }

 private:
  // A forked child frees the batches that it inherits, so it must not inherit the lock held.
  Recycler() {
    heap_.AllowIdle(kAlwaysKept);
    const auto unlock = [] { Get().mutex_.unlock(); };
    pthread_atfork([] { Get().mutex_.lock(); }, unlock, unlock);
  }

  bool ResizeInPlace(uint8_t* bytes, int64_t old_block, int64_t new_block) {
    if (old_block == 0 || new_block == 0) return false;
    const std::scoped_lock lock(mutex_);
    if (new_block < old_block) heap_.Give(bytes + new_block, old_block - new_block);
    return new_block <= old_block || heap_.TakeAt(bytes + old_block, new_block - old_block);
  }

  arrow::MemoryPool& base_ = *arrow::system_memory_pool();
  arrow::internal::MemoryPoolStats counts_;
  std::mutex mutex_;
  BlockHeap heap_;
};

}  // namespace

arrow::MemoryPool* RecyclingPool() { return &Recycler::Get(); }

void FaultIn(const arrow::Buffer& buffer) {
  // Linux has it from 5.14, and refuses it harmlessly before. Older headers lack its name.
  constexpr int kPopulateWrite = 23;
  const auto skew = static_cast<int64_t>(buffer.address() % sysconf(_SC_PAGESIZE));
  madvise(const_cast<uint8_t*>(buffer.data()) - skew, buffer.size() + skew, kPopulateWrite);
}

RecyclingAllowance::RecyclingAllowance(int64_t bytes) : bytes_(bytes) {
  Recycler::Get().AllowIdle(bytes);
}

RecyclingAllowance::~RecyclingAllowance() { Recycler::Get().EndAllowance(bytes_); }

}  // namespace calve::runtime

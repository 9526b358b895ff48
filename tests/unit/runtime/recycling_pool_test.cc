#include "runtime/recycling_pool.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <thread>

#include "support/results.h"

namespace calve::runtime {
namespace {

using test::Ok;

constexpr int64_t kMiB = 1 << 20;

std::unique_ptr<arrow::ResizableBuffer> Allocate(int64_t size) {
  return Ok(arrow::AllocateResizableBuffer(size, RecyclingPool()));
}

int64_t BytesInUse() { return arrow::default_memory_pool()->bytes_allocated(); }

TEST(RecyclingPool, KeepsNothingPastItsAllowance) {
  const int64_t before = BytesInUse();
  Allocate(kMiB);
  EXPECT_EQ(BytesInUse(), before);
  {
    const RecyclingAllowance allowance(4 * kMiB);
    for (int64_t size = kMiB / 8; size < 6 * kMiB; size += size / 4) {
      Allocate(size);
      EXPECT_LE(BytesInUse(), before + 4 * kMiB);
    }
    Allocate(kMiB);
  }
  EXPECT_EQ(BytesInUse(), before);
}

TEST(RecyclingPool, GivesOneThreadWhatAnotherFreed) {
  const RecyclingAllowance allowance(4 * kMiB);
  std::thread([] { Allocate(kMiB); }).join();
  const int64_t allocations = arrow::default_memory_pool()->num_allocations();
  const auto smaller = Allocate(kMiB - 1000);
  EXPECT_EQ(arrow::default_memory_pool()->num_allocations() - allocations, kRecycles ? 0 : 1);
}

TEST(RecyclingPool, ABufferKeepsItsBytesAtEverySize) {
  const RecyclingAllowance allowance(4 * kMiB);
  const auto buffer = Allocate(0);
  for (const int64_t size : {100, 40'000, 40'100, 3'000'000, 40'000'000, 50'000, 10, 0, 70'000}) {
    const int64_t kept = std::min(size, buffer->size());
    std::fill_n(buffer->mutable_data(), kept, size % 251);
    Ok(buffer->Resize(size));
    EXPECT_EQ(std::count(buffer->data(), buffer->data() + kept, size % 251), kept);
  }
}

}  // namespace
}  // namespace calve::runtime

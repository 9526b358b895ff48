#include "runtime/recycling_pool.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <span>
#include <thread>

#include "runtime/block_heap.h"
#include "support/results.h"

namespace calve::runtime {
namespace {

using test::Ok;

constexpr int64_t kMiB = 1 << 20;

std::unique_ptr<arrow::ResizableBuffer> Allocate(int64_t size) {
  return Ok(arrow::AllocateResizableBuffer(size, RecyclingPool()));
}

int64_t ResidentBytes(uint8_t* start, int64_t size) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  std::vector<uint8_t> pages(size / page);
  // It fails where the pages are no longer mapped.
  if (mincore(start, size, pages.data()) != 0) return 0;
  return std::ranges::count(pages, 1) * page;
}

TEST(BlockHeap, KeepsNothingPastItsLargestAllowance) {
  BlockHeap heap;
  for (const int64_t bytes : {4 * kMiB, 2 * kMiB, 4 * kMiB}) heap.AllowIdle(bytes);
  uint8_t* const block = heap.Take(10 * kMiB);
  std::fill_n(block, 10 * kMiB, 1);
  EXPECT_EQ(ResidentBytes(block, 10 * kMiB), 10 * kMiB);
  heap.Give(block, 10 * kMiB);
  EXPECT_EQ(ResidentBytes(block, 10 * kMiB), 4 * kMiB);
  heap.EndAllowance(4 * kMiB);
  EXPECT_EQ(ResidentBytes(block, 10 * kMiB), 4 * kMiB);
  heap.EndAllowance(4 * kMiB);
  EXPECT_EQ(ResidentBytes(block, 10 * kMiB), 2 * kMiB);
  heap.EndAllowance(2 * kMiB);
  EXPECT_EQ(ResidentBytes(block, 10 * kMiB), 0);
}

TEST(BlockHeap, NoBlockLosesItsBytes) {
  BlockHeap heap;
  std::minstd_rand random(std::random_device{}());
  std::vector<std::span<uint8_t>> blocks;
  const auto give = [&](std::span<uint8_t> block) {
    ASSERT_EQ(block.front(), static_cast<uint8_t>(block.size() / 64));
    ASSERT_EQ(block.back(), block.front());
    heap.Give(block.data(), std::ssize(block));
  };
  for (int i = 0; i < 600; ++i) {
    const size_t size = 64 * (1 + random() % 50'000);
    const std::span block = blocks.emplace_back(heap.Take(static_cast<int64_t>(size)), size);
    block.front() = block.back() = static_cast<uint8_t>(size / 64);
    if (blocks.size() < 60) continue;
    std::swap(blocks[random() % blocks.size()], blocks.back());
    give(blocks.back());
    blocks.pop_back();
  }
  std::ranges::for_each(blocks, give);
  EXPECT_EQ(heap.idle_bytes(), 0);
}

TEST(RecyclingPool, GivesOneThreadWhatAnotherFreed) {
  const uint8_t* freed = nullptr;
  std::thread([&] { freed = Allocate(kMiB)->data(); }).join();
  EXPECT_EQ(Allocate(kMiB)->data() == freed, kRecycles);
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

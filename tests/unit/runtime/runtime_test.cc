#include <atomic>
#include <future>

#include "runtime/byte_cache.h"
#include "runtime/resources.h"
#include "support/results.h"

namespace calve::runtime {
namespace {

TEST(Memory, AnAccountLeavesRoomForTheNext) {
  auto budget = std::make_shared<MemoryBudget>(1600);
  auto first = std::make_shared<MemoryAccount>(budget);
  auto second = std::make_shared<MemoryAccount>(budget);
  EXPECT_TRUE(first->HasRoomFor(1200));
  EXPECT_FALSE(first->HasRoomFor(1201));
  const Reservation held(first, 1200);
  EXPECT_TRUE(second->HasRoomFor(300));
  EXPECT_FALSE(second->HasRoomFor(301));
}

TEST(Memory, AReservationReturnsItsBytesOnce) {
  auto budget = std::make_shared<MemoryBudget>(100);
  auto account = std::make_shared<MemoryAccount>(budget);
  {
    Reservation first(account, 70);
    Reservation second(account, 500);
    second = std::move(first);
    EXPECT_EQ(budget->used(), 70);
  }
  EXPECT_EQ(budget->used(), 0);
  EXPECT_EQ(account->peak(), 570);
}

struct Sized {
  int64_t size;
  int64_t bytes() const { return size; }
};

TEST(ByteCache, DropsTheLeastRecentButFindsWhatIsStillHeld) {
  ByteCache<Sized> cache(100);
  int made = 0;
  const auto get = [&](const char* key) {
    return cache.GetOrMake(key, [&] {
      ++made;
      return std::make_shared<Sized>(Sized{40});
    });
  };
  const auto held = get("held");
  for (const char* key : {"a", "b", "a", "c", "a"}) get(key);
  EXPECT_EQ(made, 4);
  EXPECT_EQ(get("held"), held);
  get("b");
  EXPECT_EQ(made, 5);

  get("b")->size = 90;
  cache.Reweigh("b");
  EXPECT_EQ(cache.bytes(), 90);
}

TEST(ThreadPool, RunsEveryJobBeforeItIsGone) {
  std::atomic<int> ran = 0;
  {
    const auto pool = MakeThreadPool(3);
    for (int i = 0; i < 100; ++i) pool->Submit([&] { ++ran; });
  }
  EXPECT_EQ(ran, 100);
}

TEST(ThreadPool, CanBeDestroyedByItsOwnJob) {
  std::shared_ptr<Executor> pool = MakeThreadPool(1);
  const std::weak_ptr<Executor> watched = pool;
  std::promise<void> submitted;
  auto destroyed = std::make_shared<std::promise<void>>();
  pool->Submit([&, destroyed] {
    submitted.get_future().wait();
    pool.reset();
    destroyed->set_value();
  });
  submitted.set_value();
  destroyed->get_future().wait();
  EXPECT_TRUE(watched.expired());
}

TEST(Status, NamesAFileOnceAndCatchesExceptions) {
  const Status failure = Guarded([]() -> Status { throw std::runtime_error("bad page"); });
  EXPECT_EQ(Within("a.parquet", Within("a.parquet", failure)).message(), "a.parquet: bad page");
}

}  // namespace
}  // namespace calve::runtime

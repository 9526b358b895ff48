#include <pthread.h>

#include <atomic>
#include <future>
#include <vector>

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

// While it lives, no thread can start, as none can get its stack.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&before_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{1} << 60);
    EXPECT_EQ(pthread_setattr_default_np(&huge), 0);
    pthread_attr_destroy(&huge);
  }
  NoNewThreads(const NoNewThreads&) = delete;
  NoNewThreads& operator=(const NoNewThreads&) = delete;
  ~NoNewThreads() {
    pthread_setattr_default_np(&before_);
    pthread_attr_destroy(&before_);
  }

 private:
  pthread_attr_t before_{};
};

TEST(ThreadPool, MakesDoWithTheThreadsThatItCanGet) {
  std::vector<pthread_t> runners;
  const auto note_runner = [&] { runners.push_back(pthread_self()); };
  std::promise<void> submitted;
  {
    const auto with_one = MakeThreadPool(3);
    with_one->Submit([&] { submitted.get_future().wait(); });
    const NoNewThreads refusal;
    MakeThreadPool(3)->Submit(note_runner);
    for (int i = 0; i < 2; ++i) with_one->Submit(note_runner);
    submitted.set_value();
  }
  ASSERT_EQ(runners.size(), 3);
  EXPECT_EQ(runners[0], pthread_self());
  EXPECT_NE(runners[1], pthread_self());
  EXPECT_EQ(runners[2], runners[1]);
}

TEST(Status, NamesAFileOnceAndCatchesExceptions) {
  const Status failure = Guarded([]() -> Status { throw std::runtime_error("bad page"); });
  EXPECT_EQ(Within("a.parquet", Within("a.parquet", failure)).message(),
            "a.parquet: an unexpected failure: bad page");
}

}  // namespace
}  // namespace calve::runtime

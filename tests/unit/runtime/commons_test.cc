#include "runtime/commons.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "support/results.h"
#include "support/scripted.h"

namespace calve::runtime {
namespace {

class SharedValuesTest : public testing::Test {
 protected:
  // Which making the value under `key` came from.
  std::shared_ptr<const int> Get(const std::string& key, const SharedValues::Terms& terms = {}) {
    return std::static_pointer_cast<const int>(
        test::Ok(values.Borrow(key, terms, [&] { return std::make_shared<int>(++made); })));
  }

  std::shared_ptr<test::ManualClock> clock = std::make_shared<test::ManualClock>();
  SharedValues values{clock, 2};
  std::atomic<int> made = 0;
};

TEST_F(SharedValuesTest, HoldsTheLatestAndFindsWhatOthersHold) {
  const auto in_use = Get("a");
  for (const char* key : {"b", "c", "b", "d"}) Get(key);
  EXPECT_EQ(values.Find("a"), in_use);
  EXPECT_EQ(values.Find("c"), nullptr);
  EXPECT_EQ(*Get("b"), 2);
  Get("heavy", {.weight = 3});
  EXPECT_EQ(values.Find("heavy"), nullptr);
}

TEST_F(SharedValuesTest, AValueAgesEvenInUseAndAFailureIsNotKept) {
  EXPECT_FALSE(values.Borrow("a", {}, [] { return Status::IOError("down"); }).ok());
  const auto first = Get("a", {.lifetime = 100});
  clock->now = 99;
  EXPECT_EQ(Get("a"), first);
  clock->now = 100;
  EXPECT_EQ(*Get("a"), 2);
  values.Shorten("a", 10);
  EXPECT_EQ(*Get("a"), 2);
  clock->now = 110;
  EXPECT_EQ(*Get("a"), 3);
}

TEST_F(SharedValuesTest, ThreadsMakeOneValue) {
  std::vector<std::jthread> threads(8);
  for (auto& thread : threads) thread = std::jthread([&] { EXPECT_EQ(*Get("a"), 1); });
}

TEST(FreshLoads, NoCallerGetsAStateOlderThanItsCall) {
  constexpr int kThreads = 8;
  constexpr int kCalls = 100;
  FreshLoads loads;
  std::atomic<int> version = 0;
  std::atomic<int> loaded = 0;
  const auto load = [&] {
    auto seen = std::make_shared<int>(version);
    ++loaded;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    return seen;
  };
  std::latch start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      for (int call = 0; call < kCalls; ++call) {
        const int committed = ++version;
        EXPECT_GE(*std::static_pointer_cast<const int>(test::Ok(loads.Load("t", load))), committed);
      }
    });
  }
  threads.clear();
  EXPECT_LT(loaded, kThreads * kCalls);
}

}  // namespace
}  // namespace calve::runtime

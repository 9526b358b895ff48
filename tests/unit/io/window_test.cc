#include "io/http/window.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <vector>

namespace calve::io {
namespace {

constexpr int kMostRequests = 512;
constexpr int64_t kMegabyte = 1'000'000;

// An endless queue of requests over a link, in virtual time. Rates are bytes a second.
struct SimulatedLink {
  double rate = 0;
  double rate_of_each = 0;
  Window window{kMostRequests};
  std::list<Window::Place> running;
  double now = 0;

  // Gives the rate that was reached.
  double Run(double seconds) {
    constexpr double kStep = 0.02;
    int64_t bytes = 0;
    for (const double end = now + seconds; now < end;) {
      while (window.Admits(kMegabyte)) {
        window.NoteAnswer(now, running.emplace_back(window.Start(now, kMegabyte)));
      }
      now += kStep;
      const auto share =
          static_cast<int64_t>(kStep * std::min(rate / window.running(), rate_of_each));
      for (auto at = running.begin(); at != running.end();) {
        const int64_t fresh = std::min(share, at->awaited);
        bytes += fresh;
        window.NoteProgress(now, *at, at->received + fresh);
        if (at->awaited == 0) window.End(now, *at, Window::Ending::kServed);
        at = at->awaited == 0 ? running.erase(at) : std::next(at);
      }
      if (window.Review()) GiveWay();
    }
    return static_cast<double>(bytes) / seconds;
  }

  void GiveWay() {
    while (!window.Suits(window.running(), window.running() * kMegabyte)) {
      window.End(now, running.back(), Window::Ending::kOther);
      running.pop_back();
    }
  }
};

TEST(Window, StaysWideOpenOnAFastLink) {
  SimulatedLink link{.rate = 3e9, .rate_of_each = 90e6};
  link.Run(0.01);
  EXPECT_EQ(link.window.running(), kMostRequests);
  EXPECT_GT(link.Run(5), 0.85 * link.rate);
}

TEST(Window, NarrowsOnAFullLinkAndWidensWhenItClears) {
  SimulatedLink link{.rate = 1e6, .rate_of_each = 90e6};
  link.Run(1);
  EXPECT_LE(link.window.running(), 4);
  EXPECT_GT(link.Run(30), 0.95 * link.rate);
  // It keeps trying twice as many, and falls back.
  EXPECT_LE(link.window.running(), 12);
  link.rate = 1e9;
  link.Run(2);
  EXPECT_GT(link.Run(2), 0.85 * link.rate);
}

TEST(Window, WidensWhereEachConnectionIsSlow) {
  SimulatedLink link{.rate = 1e9, .rate_of_each = 50e3};
  link.Run(15);
  EXPECT_GT(link.Run(10), 0.9 * kMostRequests * link.rate_of_each);
}

TEST(Window, FindsAServersLimitAndSeesItLifted) {
  Window window(kMostRequests);
  int refused = 0;
  const auto round_trip = [&](int accepted) {
    std::vector<Window::Place> places;
    while (window.Admits(0)) places.push_back(window.Start(0, 0));
    const int sent = window.running();
    for (int i = sent - 1; i >= 0; --i) {
      refused += i >= accepted ? 1 : 0;
      window.End(0, places[i], i < accepted ? Window::Ending::kServed : Window::Ending::kRefused);
    }
    return sent;
  };
  round_trip(50);
  refused = 0;
  for (int i = 0; i < 100; ++i)
    EXPECT_THAT(round_trip(50), testing::AllOf(testing::Ge(45), testing::Le(55)));
  EXPECT_LT(refused, 100 * 50 / 20);
  for (int i = 0; i < 12; ++i) round_trip(kMostRequests);
  EXPECT_EQ(round_trip(kMostRequests), kMostRequests);
}

}  // namespace
}  // namespace calve::io

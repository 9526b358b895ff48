#include "io/http/hedging.h"

#include <atomic>

#include "io/remote_fixture.h"

namespace calve::io {
namespace {

using testing::ElementsAre;

Hedging AfterFellows(int count) {
  Hedging hedging(0.25);
  for (int i = 0; i < count; ++i) hedging.NoteSuccess(0.1, 0);
  return hedging;
}

TEST(Hedging, ChoosesWhatIsFarSlowerThanItsFellows) {
  const std::vector<Hedging::Progress> running = {
      {.age = 0.29, .silence = 0.29},
      {.age = 0.5, .silence = 0.5},
      {.age = 1, .bytes = 8 << 20},
      {.age = 1, .bytes = 1000},
  };
  EXPECT_THAT(AfterFellows(10).Choose(running, 9), ElementsAre(3, 1));
  EXPECT_THAT(AfterFellows(10).Choose(running, 1), ElementsAre(3));
  EXPECT_THAT(AfterFellows(9).Choose(running, 9), ElementsAre());
}

TEST(Hedging, LeavesAFullLinkAlone) {
  const std::vector<Hedging::Progress> all_slow(64, {.age = 5, .bytes = 1 << 20});
  EXPECT_THAT(AfterFellows(1000).Choose(all_slow, 64), ElementsAre());
}

TEST(Hedging, StaysRareHoweverSlowRequestsAre) {
  const std::vector<Hedging::Progress> silent = {{.age = 5, .silence = 5}};
  for (const bool wins : {false, true}) {
    Hedging hedging = AfterFellows(10);
    int hedges = 0;
    for (int request = 0; request < 10'000; ++request) {
      if (!hedging.Choose(silent, 1).empty()) {
        ++hedges;
        hedging.NoteRace(wins);
      }
      hedging.NoteSuccess(0.1, 0);
    }
    EXPECT_NEAR(hedges, wins ? 1000 : 167, 10);
  }
}

class HedgeTest : public RemoteTest {
 protected:
  // Once enough requests have set the pace, `slow` answers, given the number of its own request.
  void ServeAfterFellows(const ScriptedServer::Script& slow) {
    Serve(
        [slow, count = std::make_shared<std::atomic<size_t>>()](const Request& request, size_t) {
          return request.target.ends_with("fellow") ? Faithful(request) : slow(request, (*count)++);
        },
        {{"s3.hedge.enabled", "true"}, {"s3.hedge.min-wait-ms", "100"}});
    for (int i = 0; i < kFellows; ++i) Ok(StartRead(*store_, "s3://bucket/fellow").get());
  }

  static constexpr int kFellows = 10;
};

TEST_F(HedgeTest, OvertakesARequestThatHangs) {
  // What the first copy delivers, if anything, is wrong and must not show.
  const std::string half = "HTTP/1.1 206 OK\r\nContent-Range: bytes 2-4/10\r\n\r\nxx";
  for (const std::string& sent : {std::string(), half}) {
    ServeAfterFellows([sent](const Request& request, size_t number) {
      return number == 0 ? Reply{sent} : Faithful(request);
    });
    EXPECT_EQ(Read(), "234");
    EXPECT_EQ(metrics().requests, 2);
    EXPECT_EQ(metrics().retries, 0);
  }
}

TEST_F(HedgeTest, TheFirstCopyMayStillWin) {
  const std::string wrong = "HTTP/1.1 206 OK\r\nContent-Range: bytes 2-4/10\r\n\r\nxx";
  for (const Reply& hedge : {Reply{wrong}, Error(403, "AccessDenied")}) {
    ServeAfterFellows([this, hedge](const Request& request, size_t number) {
      if (number > 0) return hedge;
      server_->AwaitRequests(kFellows + 2);
      return Faithful(request);
    });
    EXPECT_EQ(Read(), "234");
    EXPECT_EQ(metrics().requests, 2);
  }
}

TEST_F(HedgeTest, AStopEndsBothCopies) {
  ServeAfterFellows(Stall);
  auto read = Start();
  server_->AwaitRequests(kFellows + 2);
  stop_.request_stop();
  EXPECT_TRUE(read.get().status().IsCancelled());
}

}  // namespace
}  // namespace calve::io

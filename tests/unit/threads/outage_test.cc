#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/http/outages.h"
#include "runtime/resources.h"
#include "support/results.h"
#include "threads/warehouse.h"

namespace calve {
namespace {

using test::Ok;
using test::ScriptedServer;
using testing::HasSubstr;

struct CountedClock final : runtime::Clock {
  double Now() const override { return static_cast<double>(tenths) / 10; }
  std::atomic<int> tenths = 0;
};

class Outage : public test::Warehouse {
 protected:
  // The store goes down in mid-scan. Each request that it fails takes a tenth of a second.
  arrow::Result<std::shared_ptr<Reader>> ReadThrough(double seconds,
                                                     const ScriptedServer::Reply& fault) {
    runtime_.resources()->clock = clock_;
    intercept = [clock = clock_, seconds,
                 fault](size_t number) -> std::optional<ScriptedServer::Reply> {
      if (number < 25 || clock->Now() >= seconds) return std::nullopt;
      ++clock->tenths;
      return fault;
    };
    return Ok(Ok(Table::Open(runtime_, kMetadata, Storage())).NewScan()).Read();
  }

  std::vector<std::string> lines() {
    const std::lock_guard lock(mutex_);
    return lines_;
  }
  double now() const { return clock_->Now(); }

 private:
  const std::shared_ptr<CountedClock> clock_ = std::make_shared<CountedClock>();
  std::mutex mutex_;
  std::vector<std::string> lines_;
  const Runtime runtime_{{.threads = 4, .on_outage = [this](const std::string& line) {
                            const std::lock_guard lock(mutex_);
                            lines_.push_back(line);
                          }}};
};

TEST_F(Outage, OfAMinuteLosesNoRow) {
  ExpectLiveRows(ReadThrough(60, ScriptedServer::Answer(503, "")));
  EXPECT_GE(now(), 60);
  EXPECT_THAT(lines(), testing::Contains(HasSubstr("(HTTP 503); trying again for up to 120 s")));
  EXPECT_THAT(lines().back(), HasSubstr("is back after"));
}

TEST_F(Outage, OfResetsLosesNoRow) {
  ExpectLiveRows(ReadThrough(60, {.then = ScriptedServer::Reply::Then::kReset}));
  EXPECT_GE(now(), 60);
}

TEST_F(Outage, EndsTheScanAfterTwoMinutes) {
  const auto reader = Ok(ReadThrough(1e6, ScriptedServer::Answer(503, "")));
  EXPECT_THAT(test::Failure(reader->ToRecordBatches()), HasSubstr("s3.retry.outage-timeout"));
  EXPECT_GE(now(), 120);
}

TEST(Outages, AreNotHiddenByAnAnswerThatWasUnderWay) {
  const std::string origin = "http://127.0.0.1:1";
  const io::HttpResponse busy{.outcome = io::HttpResponse::Outcome::kComplete, .status = 503};
  for (const bool was_under_way : {true, false}) {
    io::Outages outages(*Runtime({.on_outage = [](const std::string&) {}}).resources());
    io::Outages::Streak streak;
    outages.NoteAnswer(origin, 0);
    EXPECT_FALSE(outages.IsWorthWaiting(streak, origin + "/a", busy, 120, false));
    outages.NoteAnswer(origin, was_under_way ? 60 : -1);
    EXPECT_EQ(outages.IsWorthWaiting(streak, origin + "/a", busy, 120, true), was_under_way);
  }
}

TEST(Outages, OfInternalErrorsTakeASecondObject) {
  const std::string origin = "http://127.0.0.1:1";
  const io::HttpResponse broken{.outcome = io::HttpResponse::Outcome::kComplete, .status = 500};
  io::Outages outages(*Runtime({.on_outage = [](const std::string&) {}}).resources());
  io::Outages::Streak first;
  io::Outages::Streak second;
  outages.NoteAnswer(origin, 0);
  EXPECT_FALSE(outages.IsWorthWaiting(first, origin + "/a", broken, 120, true));
  EXPECT_TRUE(outages.IsWorthWaiting(second, origin + "/b", broken, 120, true));
  EXPECT_TRUE(outages.IsWorthWaiting(first, origin + "/a", broken, 120, true));
}

}  // namespace
}  // namespace calve

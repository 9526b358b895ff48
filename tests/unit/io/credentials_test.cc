#include "io/credentials.h"

#include <deque>

#include "support/results.h"

namespace calve::io {
namespace {

using testing::ElementsAre;

struct ManualTime final : runtime::Clock, runtime::Executor {
  double Now() const override { return now; }
  void Submit(std::function<void()> job) override { jobs.push_back(std::move(job)); }
  void RunJobs() {
    for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
  }

  double now = 0;
  std::deque<std::function<void()>> jobs;
};

class RenewalTest : public testing::Test {
 protected:
  void Ask(double now, std::stop_token stop = {}) {
    time_->now = now;
    provider_->Get("s3://b/k", std::move(stop), [this](const Result<CredentialsPtr>& result) {
      answers_.push_back(result.ok() ? (*result)->token : result.status().CodeAsString());
    });
  }

  int fetches_ = 0;
  bool failing_ = false;
  std::vector<std::string> answers_;
  std::shared_ptr<ManualTime> time_ = std::make_shared<ManualTime>();
  std::shared_ptr<CredentialProvider> provider_ =
      RenewedCredentials({.clock = time_, .waiting = time_}, [this]() -> Result<Credentials> {
        ++fetches_;
        if (failing_) return Status::IOError("down");
        return Credentials{.token = std::to_string(fetches_), .lifetime = 3600};
      });
};

TEST_F(RenewalTest, FetchesOnceAndRenewsEarlyWithoutHoldingRequests) {
  EXPECT_TRUE(time_->jobs.empty());
  Ask(0);
  Ask(0);
  time_->RunJobs();
  Ask(3000);
  EXPECT_TRUE(time_->jobs.empty());
  Ask(3500);
  Ask(3500);
  EXPECT_THAT(answers_, ElementsAre("1", "1", "1", "1", "1"));
  time_->RunJobs();
  Ask(3501);
  EXPECT_EQ(answers_.back(), "2");
  EXPECT_EQ(fetches_, 2);
}

TEST_F(RenewalTest, AFailedRenewalMattersOnlyAfterExpiry) {
  for (const double now : {0, 3500, 3501, 3601}) {
    Ask(now);
    time_->RunJobs();
    failing_ = true;
  }
  EXPECT_THAT(answers_, ElementsAre("1", "1", "1", "IOError"));
  EXPECT_EQ(fetches_, 3);
}

TEST_F(RenewalTest, AStopDoesNotWaitForTheFetch) {
  std::stop_source stop;
  Ask(0, stop.get_token());
  stop.request_stop();
  std::swap(time_->jobs.front(), time_->jobs.back());
  time_->RunJobs();
  EXPECT_THAT(answers_, ElementsAre("Cancelled"));
}

}  // namespace
}  // namespace calve::io

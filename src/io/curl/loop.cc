#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/curl/multi.h"
#include "io/curl/transfer.h"
#include "io/http/client.h"
#include "io/http/hedging.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;
using std::chrono::steady_clock;

// A reply that trickles is as good as stalled.
constexpr int64_t kLeastProgress = 1024;
constexpr int kStallChecksPerTimeout = 4;
constexpr int kHedgeChecksPerWait = 4;
constexpr double kShortestHedgeCheck = 0.005;
// A hedge's body is held outside any budget.
constexpr size_t kLongestHedgeBody = size_t{16} << 20;

steady_clock::duration Seconds(double seconds) {
  return std::chrono::ceil<steady_clock::duration>(std::chrono::duration<double>(seconds));
}

double SecondsIn(steady_clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

class CurlLoop final : public HttpLoop {
 public:
  CurlLoop(HttpOptions options, std::unique_ptr<Multi> multi)
      : options_(std::move(options)), multi_(std::move(multi)) {}

  void Add(HttpRequest request, Callback done) override {
    auto job = std::make_unique<Job>(std::move(request), std::move(done));
    Post([&](Inbox& inbox) { inbox.jobs.push_back(std::move(job)); });
  }

  void Close() override {
    Post([](Inbox& inbox) { inbox.closing = true; });
  }

  void Run() override {
    while (ReadInbox()) {
      StartWhatMay();
      for (const auto& [easy, code] : multi_->Turn(NextDeadline())) {
        const auto found = running_.find(easy);
        if (found == running_.end()) continue;  // It has ended with its twin.
        const Id id = found->second;
        End(id, jobs_.at(id)->transfer.Finish(code));
      }
      EndStalled();
      HedgeOverdue();
    }
    while (!jobs_.empty()) Cancel(jobs_.begin()->first);
    // Closing connections may write to them, which only this thread can do without a signal.
    spare_.clear();
    multi_->CloseConnections();
  }

 private:
  using Id = uint64_t;

  struct Job {
    Job(HttpRequest request, Callback callback)
        : transfer(std::move(request)), done(std::move(callback)) {}

    Transfer transfer;
    Callback done;
    // Set while it runs.
    CurlPtr<CURL> easy;
    int64_t progress = 0;
    Multi::Time progress_time;
    Multi::Time start_time;
    // As of the last look for overdue requests.
    int64_t heard = 0;
    Multi::Time heard_time;
    // A request gets one hedge. While both run, each knows the other.
    bool is_hedge = false;
    bool hedged = false;
    std::optional<Id> twin;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  struct Inbox {
    std::vector<std::unique_ptr<Job>> jobs;
    std::vector<Id> stopped;
    bool closing = false;
    bool woken = false;
  };

  template <typename Change>
  void Post(const Change& change) {
    std::unique_lock lock(mutex_);
    change(inbox_);
    const bool woken = std::exchange(inbox_.woken, true);
    lock.unlock();
    if (!woken) multi_->Wake();
  }

  // Returns whether to go on.
  bool ReadInbox() {
    std::unique_lock lock(mutex_);
    Inbox inbox = std::exchange(inbox_, {});
    lock.unlock();
    for (std::unique_ptr<Job>& job : inbox.jobs) {
      const Id id = next_id_++;
      const HttpRequest& request = job->transfer.request();
      job->on_stop.emplace(request.stop,
                           [this, id] { Post([id](Inbox& to) { to.stopped.push_back(id); }); });
      if (request.delay > 0) {
        delayed_.emplace(steady_clock::now() + Seconds(request.delay), id);
      } else {
        queue_.push_back(id);
      }
      jobs_.emplace(id, std::move(job));
    }
    for (const Id id : inbox.stopped) Cancel(id);
    return !inbox.closing;
  }

  void StartWhatMay() {
    const auto now = steady_clock::now();
    for (; !delayed_.empty() && delayed_.begin()->first <= now; delayed_.erase(delayed_.begin())) {
      queue_.push_front(delayed_.begin()->second);
    }
    for (; !queue_.empty() && std::ssize(running_) < options_.max_connections; queue_.pop_front()) {
      const auto found = jobs_.find(queue_.front());
      if (found != jobs_.end()) Start(found->first, *found->second);
    }
  }

  void Start(Id id, Job& job) {
    if (job.transfer.request().stop.stop_requested()) return Cancel(id);
    if (spare_.empty()) {
      job.easy.reset(curl_easy_init());
    } else {
      job.easy = std::move(spare_.back());
      spare_.pop_back();
    }
    CURLcode code = job.easy ? job.transfer.Configure(job.easy.get(), options_) : CURLE_FAILED_INIT;
    if (code == CURLE_OK && !multi_->Add(job.easy.get())) code = CURLE_FAILED_INIT;
    if (code != CURLE_OK) return End(id, job.transfer.Finish(code));
    job.start_time = job.heard_time = job.progress_time = steady_clock::now();
    running_.emplace(job.easy.get(), id);
  }

  Multi::Time NextDeadline() const {
    const Multi::Time due = delayed_.empty() ? Multi::Time::max() : delayed_.begin()->first;
    if (running_.empty()) return due;
    return std::min({due, next_stall_check_, MayHedge() ? next_hedge_check_ : due});
  }

  // A hedge never takes a connection that another request waits for.
  bool MayHedge() const {
    return options_.hedging && hedging_.ready() && queue_.empty() &&
           std::ssize(running_) < options_.max_connections;
  }

  void HedgeOverdue() {
    const auto now = steady_clock::now();
    if (now < next_hedge_check_ || !MayHedge()) return;
    next_hedge_check_ = now + Seconds(std::max(options_.least_hedge_wait / kHedgeChecksPerWait,
                                               kShortestHedgeCheck));
    std::vector<Id> ids;
    std::vector<Hedging::Progress> progress;
    for (const auto& [easy, id] : running_) {
      Job& job = *jobs_.at(id);
      if (!job.transfer.request().may_hedge || job.is_hedge || job.hedged) continue;
      if (std::exchange(job.heard, job.transfer.progress()) < job.transfer.progress()) {
        job.heard_time = now;
      }
      ids.push_back(id);
      progress.push_back({SecondsIn(now - job.start_time), job.transfer.body_bytes(),
                          SecondsIn(now - job.heard_time)});
    }
    for (const size_t chosen :
         hedging_.Choose(progress, options_.max_connections - running_.size())) {
      Hedge(ids[chosen]);
    }
  }

  // The hedge keeps its body to itself, and the first copy's stop and callback serve both.
  void Hedge(Id id) {
    Job& first = *jobs_.at(id);
    HttpRequest request = first.transfer.request();
    request.on_body = nullptr;
    request.stop = {};
    request.longest_body = kLongestHedgeBody;
    const Id hedge_id = next_id_++;
    Job& hedge = *(jobs_[hedge_id] = std::make_unique<Job>(std::move(request), nullptr));
    hedge.is_hedge = first.hedged = true;
    hedge.twin = id;
    first.twin = hedge_id;
    Start(hedge_id, hedge);
  }

  void EndStalled() {
    const auto now = steady_clock::now();
    if (now < next_stall_check_) return;
    const auto timeout = Seconds(options_.stall_timeout);
    next_stall_check_ = now + timeout / kStallChecksPerTimeout;
    std::vector<Id> stalled;
    for (const auto& [easy, id] : running_) {
      Job& job = *jobs_.at(id);
      if (job.transfer.progress() >= job.progress + kLeastProgress) {
        job.progress = job.transfer.progress();
        job.progress_time = now;
      } else if (now - job.progress_time >= timeout) {
        stalled.push_back(id);
      }
    }
    for (const Id id : stalled) {
      // It may have ended with its twin.
      if (!jobs_.contains(id)) continue;
      End(id, jobs_.at(id)->transfer.Abandon(
                  Outcome::kInterrupted,
                  fmt::format("the reply stalled for {} s", options_.stall_timeout)));
    }
  }

  void Cancel(Id id) {
    const auto found = jobs_.find(id);
    if (found == jobs_.end()) return;
    End(id, found->second->transfer.Abandon(Outcome::kCancelled, "cancelled"));
  }

  void End(Id id, HttpResponse response) {
    std::unique_ptr<Job> job = Remove(id);
    const bool succeeded = response.outcome == Outcome::kComplete && response.successful();
    if (succeeded && job->transfer.request().may_hedge) {
      hedging_.NoteSuccess(SecondsIn(steady_clock::now() - job->start_time), response.received);
    }
    if (job->twin) {
      // Whatever ends the first copy ends both, but a hedge that fails ends alone.
      if (response.outcome != Outcome::kCancelled) hedging_.NoteRace(job->is_hedge && succeeded);
      if (job->is_hedge && !succeeded) return jobs_.at(*job->twin)->twin.reset();
      std::unique_ptr<Job> twin = Remove(*job->twin);
      response.received += twin->transfer.Abandon(Outcome::kCancelled, "").received;
      if (job->is_hedge) job = std::move(twin);
    }
    response.hedged = job->hedged;
    job->done(std::move(response));
  }

  std::unique_ptr<Job> Remove(Id id) {
    std::unique_ptr<Job> job = std::move(jobs_.extract(id).mapped());
    if (job->easy) {
      if (running_.erase(job->easy.get()) > 0) multi_->Remove(job->easy.get());
      curl_easy_reset(job->easy.get());
      spare_.push_back(std::move(job->easy));
    }
    return job;
  }

  const HttpOptions options_;
  const std::unique_ptr<Multi> multi_;
  std::mutex mutex_;
  Inbox inbox_;

  // The rest belongs to the loop's thread. The id of a job that has ended may linger in a queue.
  Id next_id_ = 0;
  std::unordered_map<Id, std::unique_ptr<Job>> jobs_;
  std::multimap<Multi::Time, Id> delayed_;
  std::deque<Id> queue_;
  std::unordered_map<CURL*, Id> running_;
  std::vector<CurlPtr<CURL>> spare_;
  Multi::Time next_stall_check_;
  Hedging hedging_{options_.least_hedge_wait};
  Multi::Time next_hedge_check_;
};

}  // namespace
}  // namespace calve::io

void calve_make_http_loop(const calve::io::HttpOptions& options,
                          calve::Result<std::shared_ptr<calve::io::HttpLoop>>& loop) {
  auto multi = calve::io::Multi::Make(options.max_connections);
  if (multi.ok()) {
    loop = std::make_shared<calve::io::CurlLoop>(options, std::move(*multi));
  } else {
    loop = multi.status();
  }
}

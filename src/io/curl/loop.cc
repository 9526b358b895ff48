#include "io/curl/loop.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/curl/multi.h"

namespace calve::io {
namespace {

// A reply that trickles is as good as stalled.
constexpr int64_t kLeastProgress = 1024;
// Seconds between looks at the requests that run.
constexpr double kLookInterval = 0.02;
// A hedge's body is held outside any budget.
constexpr size_t kLongestHedgeBody = size_t{16} << 20;

thread_local bool is_event_loop = false;

class EventLoop {
 public:
  EventLoop(std::shared_ptr<Dispatcher> dispatcher, size_t index, std::shared_ptr<Multi> multi)
      : dispatcher_(std::move(dispatcher)), index_(index), multi_(std::move(multi)) {}

  void Run() {
    while (true) {
      Dispatcher::Orders orders = dispatcher_->TakeOrders(index_);
      const bool has_ended_some = CarryOut(orders);
      if (orders.ends) return multi_->CloseConnections();
      const double until = jobs_.empty() ? orders.until : std::min(orders.until, next_look_);
      // What has ended has left room, which only the next orders can fill.
      for (const auto& [easy, code] : multi_->Turn(has_ended_some ? 0 : until)) {
        const auto found = running_.find(easy);
        if (found == running_.end()) continue;  // It has ended with its twin.
        Finish(*found->second, code);
      }
      if (SteadyNow() >= next_look_) LookAtRunning();
    }
  }

 private:
  using Id = Job::Id;
  using Outcome = HttpResponse::Outcome;

  bool CarryOut(Dispatcher::Orders& orders) {
    const size_t expected = jobs_.size() + orders.to_start.size();
    orders.to_close.clear();
    for (JobPtr& job : orders.to_start) Start(std::move(job));
    for (JobPtr& job : orders.to_drop) {
      job->done(job->transfer.Abandon(Outcome::kCancelled, "cancelled"));
      job.reset();
    }
    for (const Id id : orders.to_cancel) Abandon(id, Outcome::kCancelled, "cancelled");
    for (const Id id : orders.to_yield)
      Abandon(id, Outcome::kYielded, "put off, as the link is full");
    return jobs_.size() < expected;
  }

  void Start(JobPtr owned) {
    Job& job = *owned;
    jobs_.emplace(job.id, std::move(owned));
    job.start_time = job.heard_time = job.progress_time = SteadyNow();
    if (job.request().stop.stop_requested()) {
      return Abandon(job.id, Outcome::kCancelled, "cancelled");
    }
    if (!job.connection) job.connection = Connection::Make(job.address);
    CURLcode code = CURLE_OUT_OF_MEMORY;
    if (job.connection) {
      code = job.transfer.Configure(*job.connection, job.endpoint->options,
                                    [this, &job] { dispatcher_->NoteAnswer(job); });
    }
    if (code == CURLE_OK && !multi_->Add(job.connection->easy())) code = CURLE_FAILED_INIT;
    if (code != CURLE_OK) return Finish(job, code);
    running_.emplace(job.connection->easy(), &job);
  }

  void LookAtRunning() {
    const double now = SteadyNow();
    next_look_ = now + kLookInterval;
    std::vector<Job*> all;
    std::vector<std::pair<Id, double>> stalled;
    std::map<Endpoint*, std::vector<Job*>> unhedged;
    for (const auto& [easy, job] : running_) {
      all.push_back(job);
      const HttpOptions& options = job->endpoint->options;
      const int64_t progress = job->transfer.progress();
      if (std::exchange(job->heard, progress) < progress) job->heard_time = now;
      if (progress >= job->progress + kLeastProgress) {
        job->progress = progress;
        job->progress_time = now;
      } else if (now - job->progress_time >= options.stall_timeout) {
        stalled.emplace_back(job->id, options.stall_timeout);
      }
      if (options.hedging && job->request().may_hedge && !job->is_hedge && !job->hedged) {
        unhedged[job->endpoint].push_back(job);
      }
    }
    dispatcher_->NoteProgress(all);
    for (const auto& [endpoint, jobs] : unhedged) HedgeOverdue(*endpoint, jobs, now);
    for (const auto& [id, timeout] : stalled) {
      Abandon(id, Outcome::kInterrupted, fmt::format("the reply stalled for {} s", timeout));
    }
  }

  void HedgeOverdue(Endpoint& endpoint, const std::vector<Job*>& jobs, double now) {
    std::vector<Hedging::Progress> progress;
    progress.reserve(jobs.size());
    for (const Job* job : jobs) {
      progress.push_back(
          {now - job->start_time, job->transfer.body_bytes(), now - job->heard_time});
    }
    for (const size_t chosen : dispatcher_->ChooseHedges(endpoint, progress)) Hedge(*jobs[chosen]);
  }

  // The hedge keeps its body to itself, and the first copy's stop and callback serve both.
  void Hedge(Job& first) {
    HttpRequest request = first.request();
    request.on_body = nullptr;
    request.stop = {};
    request.longest_body = kLongestHedgeBody;
    auto hedge = std::make_unique<Job>(std::move(request), nullptr);
    hedge->is_hedge = true;
    if (!dispatcher_->PlaceHedge(*hedge, first)) return;
    first.hedged = true;
    hedge->twin = first.id;
    first.twin = hedge->id;
    Start(std::move(hedge));
  }

  void Finish(Job& job, CURLcode code) {
    CURL* const easy = job.connection ? job.connection->easy() : nullptr;
    End(job.id, job.transfer.Finish(code, easy, job.endpoint->options));
  }

  // The job may have ended already.
  void Abandon(Id id, Outcome outcome, std::string cause) {
    const auto found = jobs_.find(id);
    if (found != jobs_.end()) End(id, found->second->transfer.Abandon(outcome, std::move(cause)));
  }

  void End(Id id, HttpResponse response) {
    JobPtr job = Remove(id, response);
    if (job->twin) {
      const bool succeeded = response.outcome == Outcome::kComplete && response.successful();
      if (response.outcome != Outcome::kCancelled) {
        dispatcher_->NoteRace(*job->endpoint, job->is_hedge && succeeded);
      }
      // Whatever ends the first copy ends both, but a hedge that fails ends alone.
      Job& other = *jobs_.at(*job->twin);
      if (job->is_hedge && !succeeded) return other.twin.reset();
      HttpResponse lost = other.transfer.Abandon(Outcome::kCancelled, "");
      response.received += lost.received;
      JobPtr twin = Remove(other.id, lost);
      if (job->is_hedge) job = std::move(twin);
    }
    response.hedged = job->hedged;
    response.seconds = SteadyNow() - job->start_time;
    job->done(std::move(response));
  }

  JobPtr Remove(Id id, HttpResponse& response) {
    JobPtr job = std::move(jobs_.extract(id).mapped());
    Transfer::Route route;
    if (job->connection) {
      CURL* const easy = job->connection->easy();
      if (running_.erase(easy) > 0) {
        route = job->transfer.RouteTaken(easy);
        multi_->Remove(easy);
      }
      curl_easy_reset(easy);
    }
    dispatcher_->Release(*job, response, route);
    job->connection.reset();
    return job;
  }

  const std::shared_ptr<Dispatcher> dispatcher_;
  const size_t index_;
  const std::shared_ptr<Multi> multi_;
  std::unordered_map<Id, JobPtr> jobs_;
  std::unordered_map<CURL*, Job*> running_;
  double next_look_ = 0;
};

}  // namespace

Result<Dispatcher::LoopThread> StartEventLoop(std::shared_ptr<Dispatcher> dispatcher,
                                              size_t index) {
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<Multi> multi, Multi::Make());
  std::function<void()> wake = [multi] { multi->Wake(); };
  std::thread thread([dispatcher = std::move(dispatcher), index, multi] {
    // TLS may write to a closed socket, and the host may end the process on SIGPIPE.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    pthread_setname_np(pthread_self(), "calve-network");
    is_event_loop = true;
    EventLoop(dispatcher, index, multi).Run();
  });
  return Dispatcher::LoopThread{std::move(thread), std::move(wake)};
}

bool IsOnEventLoop() { return is_event_loop; }

}  // namespace calve::io

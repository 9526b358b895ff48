#include "io/http/client.h"

#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/http/multi.h"
#include "io/http/transfer.h"

namespace calve::io {
namespace {

using Outcome = HttpResponse::Outcome;
using std::chrono::steady_clock;

// A reply that trickles is as good as stalled.
constexpr int64_t kLeastProgress = 1024;
constexpr int kStallChecksPerTimeout = 4;

steady_clock::duration Seconds(double seconds) {
  return std::chrono::ceil<steady_clock::duration>(std::chrono::duration<double>(seconds));
}

HttpOptions FittedToThisSystem(HttpOptions options) {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    options.max_connections =
        static_cast<int>(std::clamp<rlim_t>(files.rlim_cur / 2, 1, options.max_connections));
  }
  if (options.ca_bundle.empty()) options.ca_bundle = SystemCaBundle();
  return options;
}

}  // namespace

class HttpClient::Loop {
 public:
  Loop(HttpOptions options, std::unique_ptr<Multi> multi)
      : options_(std::move(options)), multi_(std::move(multi)) {}

  void Add(HttpRequest request, Callback done) {
    auto job = std::make_unique<Job>(std::move(request), std::move(done));
    Post([&](Inbox& inbox) { inbox.jobs.push_back(std::move(job)); });
  }

  // No `Add` may follow.
  void Close() {
    Post([](Inbox& inbox) { inbox.closing = true; });
  }

  void Run() {
    while (ReadInbox()) {
      StartWhatMay();
      for (const auto& [easy, code] : multi_->Turn(NextDeadline())) {
        const Id id = running_.at(easy);
        End(id, jobs_.at(id)->transfer.Finish(code));
      }
      EndStalled();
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
    job.progress_time = steady_clock::now();
    running_.emplace(job.easy.get(), id);
  }

  Multi::Time NextDeadline() const {
    const Multi::Time due = delayed_.empty() ? Multi::Time::max() : delayed_.begin()->first;
    return running_.empty() ? due : std::min(due, next_stall_check_);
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
    const std::unique_ptr<Job> job = std::move(jobs_.extract(id).mapped());
    if (job->easy) {
      if (running_.erase(job->easy.get()) > 0) multi_->Remove(job->easy.get());
      curl_easy_reset(job->easy.get());
      spare_.push_back(std::move(job->easy));
    }
    job->done(std::move(response));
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
};

void HttpClient::Send(HttpRequest request, Callback done) {
  const auto start = [this]() -> Status {
    HttpOptions options = FittedToThisSystem(options_);
    ARROW_ASSIGN_OR_RAISE(auto multi, Multi::Make(options.max_connections));
    auto loop = std::make_shared<Loop>(std::move(options), std::move(multi));
    thread_ = std::thread([loop] {
      // TLS may write to a closed socket, and the host may end the process on SIGPIPE.
      sigset_t signals;
      sigemptyset(&signals);
      sigaddset(&signals, SIGPIPE);
      pthread_sigmask(SIG_BLOCK, &signals, nullptr);
      loop->Run();
    });
    loop_ = std::move(loop);
    return Status::OK();
  };

  std::unique_lock lock(mutex_);
  Status status = closed_ ? Status::Cancelled("cancelled") : Status::OK();
  if (status.ok() && !loop_) status = Guarded(start);
  if (status.ok()) return loop_->Add(std::move(request), std::move(done));
  lock.unlock();
  request.on_body = nullptr;
  done({status.IsCancelled() ? Outcome::kCancelled : Outcome::kFailed, status.message()});
}

void HttpClient::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::shared_ptr<Loop> loop = std::move(loop_);
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!loop) return;
  loop->Close();
  if (thread.get_id() == std::this_thread::get_id()) {
    thread.detach();
  } else {
    thread.join();
  }
}

}  // namespace calve::io

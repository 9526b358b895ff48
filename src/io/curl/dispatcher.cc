#include "io/curl/dispatcher.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace calve::io {
namespace {

// The rest are the host program's, and those of files and of a Flight server's clients.
constexpr rlim_t kDescriptorShare = 3;
constexpr int64_t kDescriptorsPerLoop = 3;
// Decrypting what a thread decodes takes up to half as long as decoding it.
constexpr int kThreadsPerLoop = 2;
constexpr int64_t kMostLoops = 16;
constexpr int kRequestsWorthALoop = 2;
// Between so many, a loop sees to the replies, which free connections or tell of a refusal.
constexpr int kNewConnectionsPerTurn = 16;

int64_t DescriptorBudget() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int64_t>(files.rlim_cur / kDescriptorShare);
}

Window::Ending EndingOf(const HttpResponse& response) {
  if (IsThrottling(response)) return Window::Ending::kRefused;
  return response.outcome == HttpResponse::Outcome::kComplete && response.successful()
             ? Window::Ending::kServed
             : Window::Ending::kOther;
}

}  // namespace

Status Dispatcher::Serve(int threads) {
  const std::lock_guard lock(mutex_);
  const int64_t affordable = DescriptorBudget() / kDescriptorsPerLoop / 4;
  most_loops_ = std::max<size_t>(
      most_loops_, std::min({int64_t{threads / kThreadsPerLoop}, kMostLoops, affordable}));
  if (!loops_.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(LoopThread first, start_loop_(shared_from_this(), 0));
  loops_.emplace_back(std::move(first));
  return Status::OK();
}

std::vector<std::thread> Dispatcher::Close() {
  const std::lock_guard lock(mutex_);
  CloseIdle(kNever);
  std::vector<std::thread> threads;
  for (Loop& loop : loops_) {
    OrdersFor(loop).ends = true;
    threads.push_back(std::move(loop.thread.thread));
  }
  return threads;
}

void Dispatcher::Add(const HttpOptions& options, JobPtr job, const std::stop_token& closing) {
  const Job::Id id = job->id = next_id_++;
  const HttpRequest& request = job->request();
  job->on_stop.emplace(request.stop, [this, id] { Stop(id); });
  job->on_closing.emplace(closing, [this, id] { Stop(id); });
  std::string key = Endpoint::KeyOf(options, request.url);

  const std::lock_guard lock(mutex_);
  if (request.stop.stop_requested() || closing.stop_requested()) {
    return OrdersFor(loops_.front()).to_drop.push_back(std::move(job));
  }
  const double now = SteadyNow();
  Endpoint& endpoint = endpoints_.try_emplace(std::move(key), options, request.url).first->second;
  job->endpoint = &endpoint;
  ++endpoint.jobs;
  const double due = request.delay > 0 ? now + request.delay : 0;
  jobs_.emplace(id, Whereabouts{&endpoint, request.rank, due});
  if (due > 0) {
    delayed_.emplace(std::pair(due, id), std::move(job));
    return SetAlarm(due);
  }
  endpoint.Queue(std::move(job));
  Dispatch(now);
}

// The callback is left to a loop: whoever asks for the stop may hold a lock that it takes.
void Dispatcher::Stop(Job::Id id) {
  const std::lock_guard lock(mutex_);
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  const Whereabouts& where = found->second;
  if (where.loop) return OrdersFor(*where.loop).to_cancel.push_back(id);
  OrdersFor(loops_.front())
      .to_drop.push_back(where.due > 0 ? std::move(delayed_.extract({where.due, id}).mapped())
                                       : where.endpoint->Dequeue(where.rank, id));
  Forget(id, SteadyNow());
}

void Dispatcher::Forget(Job::Id id, double now) {
  Endpoint& endpoint = *jobs_.extract(id).mapped().endpoint;
  --endpoint.jobs;
  endpoint.last_used = now;
  SetAlarm(now + endpoint.options.idle_timeout);
}

Dispatcher::Orders& Dispatcher::OrdersFor(Loop& loop) {
  if (!std::exchange(loop.woken, true)) loop.thread.wake();
  return loop.orders;
}

void Dispatcher::SetAlarm(double time) {
  if (time >= alarm_) return;
  alarm_ = time;
  OrdersFor(loops_.front());
}

Dispatcher::Orders Dispatcher::TakeOrders(size_t index) {
  const std::lock_guard lock(mutex_);
  Loop& loop = loops_[index];
  loop.woken = true;
  const double now = SteadyNow();
  if (now >= alarm_) {
    alarm_ = kNever;
    while (!delayed_.empty() && delayed_.begin()->first.first <= now) {
      JobPtr job = std::move(delayed_.extract(delayed_.begin()).mapped());
      Whereabouts& where = jobs_.at(job->id);
      where.due = 0;
      where.endpoint->Queue(std::move(job));
    }
    if (!delayed_.empty()) SetAlarm(delayed_.begin()->first.first);
    CloseIdle(now);
  }
  Dispatch(now);
  loop.woken = false;
  loop.new_connections = 0;
  if (index == 0) loop.orders.until = alarm_;
  return std::exchange(loop.orders, {});
}

void Dispatcher::CloseIdle(double now) {
  for (auto at = endpoints_.begin(); at != endpoints_.end();) {
    Endpoint& endpoint = at->second;
    for (; endpoint.has_idle() && endpoint.idle_until() <= now; --connections_) {
      OrdersFor(loops_.front()).to_close.push_back(endpoint.TakeOldestIdle());
    }
    const double unused_until = endpoint.last_used + endpoint.options.idle_timeout;
    if (endpoint.has_idle()) {
      SetAlarm(endpoint.idle_until());
    } else if (endpoint.jobs == 0 && unused_until <= now) {
      at = endpoints_.erase(at);
      continue;
    } else if (endpoint.jobs == 0) {
      SetAlarm(unused_until);
    }
    ++at;
  }
}

// Where descriptors are short, the endpoint with the fewest goes first: a catalog that must renew
// credentials does not wait for the scan that needs them.
void Dispatcher::Dispatch(double now) {
  while (true) {
    Endpoint* chosen = nullptr;
    for (auto& [key, endpoint] : endpoints_) {
      const bool is_needier = !chosen || endpoint.window.running() < chosen->window.running();
      if (is_needier && MayStartNext(endpoint, now)) chosen = &endpoint;
    }
    if (!chosen) return;
    Loop& loop = ChooseLoop();
    if (!chosen->has_idle() && loop.new_connections++ >= kNewConnectionsPerTurn) return;
    const Job& next = chosen->Next();
    JobPtr job = chosen->Dequeue(next.request().rank, next.id);
    chosen->NoteTurn(*job);
    Place(*job, loop, now);
    OrdersFor(loop).to_start.push_back(std::move(job));
  }
}

bool Dispatcher::MayStartNext(Endpoint& endpoint, double now) {
  if (!endpoint.has_queue() || !endpoint.window.Admits(endpoint.Next().request().expected_bytes)) {
    return false;
  }
  if (endpoint.has_idle()) return true;
  const double time = endpoint.NextConnectionTime(static_cast<int>(most_loops_));
  if (time > now) SetAlarm(time);
  return time <= now && (HasDescriptor() || LongestIdle() != nullptr);
}

bool Dispatcher::HasDescriptor() const {
  return connections_ == 0 ||
         connections_ + kDescriptorsPerLoop * static_cast<int64_t>(most_loops_) <
             DescriptorBudget();
}

Endpoint* Dispatcher::LongestIdle() {
  Endpoint* found = nullptr;
  for (auto& [key, endpoint] : endpoints_) {
    if (endpoint.has_idle() && (!found || endpoint.idle_until() < found->idle_until())) {
      found = &endpoint;
    }
  }
  return found;
}

Dispatcher::Loop& Dispatcher::ChooseLoop() {
  Loop& lightest = *std::ranges::min_element(loops_, {}, &Loop::running);
  if (lightest.running < kRequestsWorthALoop || loops_.size() >= most_loops_) return lightest;
  Result<LoopThread> started =
      Guarded([&] { return start_loop_(shared_from_this(), loops_.size()); });
  if (started.ok()) return loops_.emplace_back(std::move(started).ValueUnsafe());
  // A container may allow fewer threads than the machine has cores.
  most_loops_ = loops_.size();
  return lightest;
}

void Dispatcher::Place(Job& job, Loop& loop, double now) {
  Endpoint& endpoint = *job.endpoint;
  if (endpoint.has_idle()) {
    job.connection = endpoint.TakeLatestIdle();
  } else {
    if (Endpoint* other = HasDescriptor() ? nullptr : LongestIdle()) {
      OrdersFor(loop).to_close.push_back(other->TakeOldestIdle());
    } else {
      ++connections_;
    }
    endpoint.NoteNewConnection(now);
    job.address = endpoint.addresses.Next(now);
  }
  Whereabouts& where = jobs_.at(job.id);
  where.loop = &loop;
  where.place = endpoint.window.Start(now, job.request().expected_bytes);
  where.may_yield = job.request().may_hedge && !job.is_hedge;
  ++loop.running;
}

void Dispatcher::NoteAnswer(const Job& job) {
  const std::lock_guard lock(mutex_);
  job.endpoint->window.NoteAnswer(SteadyNow(), jobs_.at(job.id).place);
}

void Dispatcher::NoteProgress(std::span<Job* const> running) {
  const std::lock_guard lock(mutex_);
  const double now = SteadyNow();
  for (const Job* job : running) {
    job->endpoint->window.NoteProgress(now, jobs_.at(job->id).place, job->transfer.body_bytes());
  }
  for (auto& [key, endpoint] : endpoints_) Review(endpoint);
}

void Dispatcher::Review(Endpoint& endpoint) {
  if (!endpoint.window.Review()) return;
  std::vector<std::pair<decltype(Rank::place), Job::Id>> by_need;
  for (const auto& [id, where] : jobs_) {
    if (where.endpoint == &endpoint && where.may_yield) by_need.emplace_back(where.rank.place, id);
  }
  std::ranges::sort(by_need);
  int requests = 0;
  int64_t bytes = 0;
  for (const auto& [place, id] : by_need) {
    const Whereabouts& where = jobs_.at(id);
    bytes += where.place.awaited;
    if (!endpoint.window.Suits(++requests, bytes)) OrdersFor(*where.loop).to_yield.push_back(id);
  }
}

void Dispatcher::Release(Job& job, HttpResponse& response, const Transfer::Route& route) {
  using Outcome = HttpResponse::Outcome;
  const std::lock_guard lock(mutex_);
  const double now = SteadyNow();
  Endpoint& endpoint = *job.endpoint;
  Whereabouts& where = jobs_.at(job.id);
  const Window::Ending ending = EndingOf(response);
  if (route.seconds_to_connect) endpoint.window.NoteConnection(*route.seconds_to_connect);
  if (!route.address.empty()) endpoint.addresses.NoteReached(now, route.host, route.address);
  if (response.outcome == Outcome::kUnreachable) endpoint.addresses.NoteUnreachable(now);
  if (ending == Window::Ending::kServed && job.request().may_hedge) {
    endpoint.hedging.NoteSuccess(now - job.start_time, response.received);
  }
  endpoint.window.NoteProgress(now, where.place, job.transfer.body_bytes());
  endpoint.window.End(now, where.place, ending);
  response.link_is_slow = endpoint.window.is_slow();
  if (job.connection && response.outcome == Outcome::kComplete) {
    endpoint.KeepIdle(now, std::move(job.connection));
  } else {
    --connections_;
  }
  --where.loop->running;
  Forget(job.id, now);
  Review(endpoint);
}

std::vector<size_t> Dispatcher::ChooseHedges(Endpoint& endpoint,
                                             std::span<const Hedging::Progress> running) {
  const std::lock_guard lock(mutex_);
  // A hedge never takes a connection that another request waits for.
  if (endpoint.has_queue() || endpoint.window.room() <= 0) return {};
  return endpoint.hedging.Choose(running, endpoint.window.room());
}

bool Dispatcher::PlaceHedge(Job& hedge, const Job& first) {
  const std::lock_guard lock(mutex_);
  Endpoint& endpoint = *first.endpoint;
  if (!HasDescriptor() && !LongestIdle()) return false;
  hedge.id = next_id_++;
  hedge.endpoint = &endpoint;
  ++endpoint.jobs;
  jobs_.emplace(hedge.id, Whereabouts{&endpoint});
  Place(hedge, *jobs_.at(first.id).loop, SteadyNow());
  return true;
}

void Dispatcher::NoteRace(Endpoint& endpoint, bool hedge_won) {
  const std::lock_guard lock(mutex_);
  endpoint.hedging.NoteRace(hedge_won);
}

}  // namespace calve::io

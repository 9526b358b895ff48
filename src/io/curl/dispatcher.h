#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "io/curl/endpoint.h"

namespace calve::io {

/// Decides when each request starts, on which connection and on which event loop, within the
/// process's budget of descriptors. It calls neither libcurl nor a callback. Thread-safe.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  struct LoopThread {
    std::thread thread;
    /// Thread-safe, and valid for as long as it is held.
    std::function<void()> wake;
  };
  using StartLoop = Result<LoopThread> (*)(std::shared_ptr<Dispatcher>, size_t index);

  explicit Dispatcher(StartLoop start_loop) : start_loop_(start_loop) {}

  /// Starts the first loop, and lets there be enough for so many decoding threads.
  Status Serve(int threads);
  void Add(const HttpOptions& options, JobPtr job, const std::stop_token& closing);
  /// Tells the loops to end, and gives their threads. No job may be left.
  std::vector<std::thread> Close();

  // The rest is for the loops.

  struct Orders {
    std::vector<ConnectionPtr> to_close;
    std::vector<JobPtr> to_start;
    /// Stopped before their turn.
    std::vector<JobPtr> to_drop;
    std::vector<Job::Id> to_cancel;
    std::vector<Job::Id> to_yield;
    /// When to ask again, if not woken before.
    double until = kNever;
    bool ends = false;
  };
  Orders TakeOrders(size_t index);

  void NoteAnswer(const Job& job);
  void NoteProgress(std::span<Job* const> running);
  /// Frees the job's place. It takes the job's connection, if that is fit for another request.
  void Release(Job& job, HttpResponse& response, const Transfer::Route& route);

  /// Of one endpoint's requests, the positions of those to hedge.
  std::vector<size_t> ChooseHedges(Endpoint& endpoint, std::span<const Hedging::Progress> running);
  /// Gives a hedge a place beside its first copy, if there is one.
  bool PlaceHedge(Job& hedge, const Job& first);
  void NoteRace(Endpoint& endpoint, bool hedge_won);

 private:
  struct Loop {
    LoopThread thread;
    Orders orders;
    bool woken = false;
    int running = 0;
    // Among its orders.
    int new_connections = 0;
  };
  // Where a job is: with a loop, or else delayed until `due`, or else in its endpoint's queue.
  struct Whereabouts {
    Endpoint* endpoint;
    Rank rank;
    double due = 0;
    Loop* loop = nullptr;
    Window::Place place;
    bool may_yield = false;
  };

  void Stop(Job::Id id);
  void Dispatch(double now);
  bool MayStartNext(Endpoint& endpoint, double now);
  Loop& ChooseLoop();
  bool HasDescriptor() const;
  Endpoint* LongestIdle();
  void Place(Job& job, Loop& loop, double now);
  void CloseIdle(double now);
  void Review(Endpoint& endpoint);
  void Forget(Job::Id id, double now);
  void SetAlarm(double time);
  static Orders& OrdersFor(Loop& loop);

  const StartLoop start_loop_;
  std::mutex mutex_;
  std::deque<Loop> loops_;
  size_t most_loops_ = 1;
  std::map<std::string, Endpoint> endpoints_;
  std::unordered_map<Job::Id, Whereabouts> jobs_;
  std::map<std::pair<double, Job::Id>, JobPtr> delayed_;
  std::atomic<Job::Id> next_id_ = 0;
  // In use or idle.
  int64_t connections_ = 0;
  // The first loop keeps time for all.
  double alarm_ = kNever;
};

}  // namespace calve::io

#include "runtime/executor.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "base/status.h"

namespace calve::runtime {
namespace {

class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(int max_threads) : max_threads_(max_threads) {}

  ~ThreadPool() override {
    {
      const std::lock_guard lock(queue_->mutex);
      queue_->closing = true;
    }
    queue_->changed.notify_all();
    for (std::thread& thread : threads_) {
      if (thread.get_id() == std::this_thread::get_id()) {
        thread.detach();
      } else {
        thread.join();
      }
    }
  }

  void Submit(std::function<void()> job) override {
    std::unique_lock lock(queue_->mutex);
    if (queue_->jobs.size() >= queue_->idle && threads_.size() < max_threads_) TryToAddThread();
    if (threads_.empty()) {
      lock.unlock();
      return job();
    }
    queue_->jobs.push_back(std::move(job));
    queue_->changed.notify_one();
  }

 private:
  // Shared with the threads, since a job may drop the last reference to the pool.
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> jobs;
    size_t idle = 0;
    bool closing = false;
  };

  // A container may allow fewer threads than the machine has cores.
  void TryToAddThread() {
    static_cast<void>(Guarded([&] {
      threads_.emplace_back([queue = queue_] { Work(*queue); });
      return Status::OK();
    }));
  }

  static void Work(Queue& queue) {
    std::unique_lock lock(queue.mutex);
    while (true) {
      ++queue.idle;
      queue.changed.wait(lock, [&] { return queue.closing || !queue.jobs.empty(); });
      --queue.idle;
      if (queue.jobs.empty()) return;
      std::function<void()> job = std::move(queue.jobs.front());
      queue.jobs.pop_front();
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
    }
  }

  const size_t max_threads_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Executor> MakeThreadPool(int max_threads) {
  return std::make_unique<ThreadPool>(max_threads);
}

}  // namespace calve::runtime

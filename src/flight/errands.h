#pragma once

#include <arrow/flight/server.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "flight/errors.h"

namespace calve::flight {

/// Runs work that cannot be stopped, such as opening a table, which others may share, so that a
/// call can end when its client leaves. Thread-safe.
class Errands {
 public:
  /// `work` gives a `Result`, and owns all that it uses, since it may outlive the server.
  template <typename Work>
  auto Run(const rpc::ServerCallContext& call, Work work) const -> decltype(work()) {
    auto outcome = std::async(std::launch::async, std::move(work));
    while (outcome.wait_for(kPatience) != std::future_status::ready) {
      if (!call.is_cancelled() || *abandoned_ >= kMostAbandoned) continue;
      ++*abandoned_;
      std::thread([outcome = std::move(outcome), abandoned = abandoned_] {
        outcome.wait();
        --*abandoned;
      }).detach();
      return Status::Cancelled("the client has left");
    }
    return outcome.get();
  }

 private:
  static constexpr std::chrono::milliseconds kPatience{50};
  // Past this, calls keep their places, which bounds the threads.
  static constexpr int kMostAbandoned = 256;

  const std::shared_ptr<std::atomic<int>> abandoned_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace calve::flight

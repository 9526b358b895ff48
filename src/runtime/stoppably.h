#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/cancellation.h"

namespace calve::runtime {

/// Runs a call that cannot be cancelled on a thread of its own, which is left to end if nobody
/// awaits it any more. So `call` must own all that it uses. It gives a `Result`.
template <typename Call>
auto Stoppably(Call call, const std::stop_token& stop) -> decltype(call()) {
  struct Answer {
    std::mutex mutex;
    std::condition_variable_any given;
    decltype(call()) value;
    bool is_given = false;
  };
  const auto answer = std::make_shared<Answer>();
  std::jthread thread([answer, call = std::move(call)] {
    auto value = Guarded(call);
    const std::scoped_lock lock(answer->mutex);
    answer->value = std::move(value);
    answer->is_given = true;
    answer->given.notify_all();
  });
  std::unique_lock lock(answer->mutex);
  if (answer->given.wait(lock, stop, [&] { return answer->is_given; })) {
    return std::move(answer->value);
  }
  thread.detach();
  return CancelledStatus();
}

}  // namespace calve::runtime

#include "python/sigint.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace calve::python {
namespace {

std::atomic<unsigned> sigints = 0;
std::mutex taps_mutex;
int taps = 0;
// Stays set if another handler took the place of ours, and may pass signals on to it: to go in
// front of that one would make a circle.
bool is_chained = false;
struct sigaction displaced;

void CountSigint(int number, siginfo_t* details, void* context) {
  ++sigints;
  if ((displaced.sa_flags & SA_SIGINFO) != 0) {
    displaced.sa_sigaction(number, details, context);
  } else {
    displaced.sa_handler(number);
  }
}

void LockTaps() { taps_mutex.lock(); }
void UnlockTaps() { taps_mutex.unlock(); }

}  // namespace

SigintTap::SigintTap() : seen_before_(sigints) {
  [[maybe_unused]] static const int kForkSafe = pthread_atfork(LockTaps, UnlockTaps, UnlockTaps);
  const std::lock_guard lock(taps_mutex);
  ++taps;
  if (is_chained || sigaction(SIGINT, nullptr, &displaced) != 0) return;
  if (displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) return;
  struct sigaction ours = displaced;
  ours.sa_sigaction = CountSigint;
  ours.sa_flags |= SA_SIGINFO;
  is_chained = sigaction(SIGINT, &ours, nullptr) == 0;
}

SigintTap::~SigintTap() {
  const std::lock_guard lock(taps_mutex);
  struct sigaction current{};
  if (--taps > 0 || sigaction(SIGINT, nullptr, &current) != 0) return;
  if (current.sa_sigaction == CountSigint) is_chained = sigaction(SIGINT, &displaced, nullptr) != 0;
}

bool SigintTap::fired() const { return sigints != seen_before_; }

}  // namespace calve::python

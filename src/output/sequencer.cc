#include "output/sequencer.h"

#include <utility>

namespace calve::output {
namespace {

// So that the window fills with tiny pieces too.
constexpr int64_t kBytesPerPiece = 1024;

}  // namespace

Status Sequencer::Put(const Run& run, PiecePtr piece, bool ends_run) {
  std::unique_lock lock(mutex_);
  waiting_bytes_ += piece->memory_bytes + kBytesPerPiece;
  waiting_.emplace(run.number, Waiting{run.partition, std::move(piece), ends_run});
  const auto may_go_on = [&] {
    return waiting_bytes_ < window_bytes_ || run.number < next_run_ ||
           (run.number == next_run_ && !HasNext());
  };
  while (failure_.ok()) {
    if (!is_writing_ && HasNext()) {
      WriteNext(lock);
      // A thread that had nothing to do takes over, or one would come to do all the writing.
      if (blocked_threads_ > 0 && may_go_on()) break;
    } else if (may_go_on()) {
      break;
    } else {
      ++blocked_threads_;
      changed_.wait(lock);
      --blocked_threads_;
    }
  }
  return failure_;
}

void Sequencer::WriteNext(std::unique_lock<std::mutex>& lock) {
  Waiting next = std::move(waiting_.extract(waiting_.begin()).mapped());
  const int64_t bytes = next.piece->memory_bytes + kBytesPerPiece;
  is_writing_ = true;
  lock.unlock();
  const Status status = Guarded([&] { return sink_.Append(next.partition, *next.piece); });
  next.piece.reset();
  lock.lock();
  is_writing_ = false;
  waiting_bytes_ -= bytes;
  if (next.ends_run) ++next_run_;
  failure_ &= status;
  changed_.notify_all();
}

void Sequencer::Fail(const Status& failure) {
  const std::scoped_lock lock(mutex_);
  failure_ &= failure;
  changed_.notify_all();
}

}  // namespace calve::output

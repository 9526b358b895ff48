#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/store.h"
#include "runtime/cancellation.h"
#include "runtime/resources.h"

namespace calve::test {

/// Holds jobs until the test runs them. Not thread-safe.
class ManualExecutor final : public runtime::Executor {
 public:
  void Submit(std::function<void()> job) override { jobs_.push_back(std::move(job)); }

  void RunAll() {
    while (!jobs_.empty()) {
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      job();
    }
  }

 private:
  std::deque<std::function<void()>> jobs_;
};

class ManualClock final : public runtime::Clock {
 public:
  double Now() const override { return now; }
  double now = 0;
};

/// Files in memory. Unless `answer_at_once` is set, a read is held until the test answers it or its
/// caller cancels it, and the store is then for one thread only.
class ScriptedStore final : public io::Store {
 public:
  std::map<std::string, std::string> files;
  io::AccessHints hints;
  bool answer_at_once = false;

  void Read(io::ReadRequest request, ReadCallback done) override {
    {
      const std::lock_guard lock(mutex_);
      log_.emplace_back(request.uri, request.range);
    }
    if (answer_at_once) {
      Result<io::ReadResult> result = Fill(std::move(request));
      return done(std::move(result));
    }
    const std::stop_token stop = request.context.stop;
    if (stop.stop_requested()) {
      request = {};
      return done(runtime::CancelledStatus());
    }
    const auto held = held_.emplace(held_.end(), std::move(request), std::move(done));
    held->on_stop.emplace(stop, [this, held] { Finish(held, runtime::CancelledStatus()); });
  }
  void List(std::string, io::CallContext, ListCallback done) override {
    done(Status::NotImplemented("a scripted store lists nothing"));
  }
  io::AccessHints Hints(std::string_view) const override { return hints; }

  /// The URIs of the reads that are held, oldest first.
  std::vector<std::string> held() const {
    std::vector<std::string> uris;
    uris.reserve(held_.size());
    for (const Held& read : held_) uris.push_back(read.request.uri);
    return uris;
  }
  /// Every read so far.
  const std::vector<std::pair<std::string, io::ByteRange>>& log() const { return log_; }

  /// Completes the oldest held read of `uri`, with its bytes or with a failure.
  void Answer(const std::string& uri, const Status& status = Status::OK()) {
    const auto held = std::ranges::find(held_, uri, [](const Held& h) { return h.request.uri; });
    if (held == held_.end()) throw std::runtime_error("no read of " + uri + " is held");
    Finish(held, status);
  }

 private:
  struct Held {
    Held(io::ReadRequest request, ReadCallback done)
        : request(std::move(request)), done(std::move(done)) {}
    io::ReadRequest request;
    ReadCallback done;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  void Finish(std::list<Held>::iterator held, const Status& status) {
    Result<io::ReadResult> result = status.ok() ? Fill(std::move(held->request)) : status;
    const ReadCallback done = std::move(held->done);
    held_.erase(held);
    done(std::move(result));
  }

  Result<io::ReadResult> Fill(io::ReadRequest&& moved) const {
    const io::ReadRequest request = std::move(moved);
    const auto file = files.find(request.uri);
    if (file == files.end()) return Status::IOError(request.uri, ": no such file");
    const auto size = std::ssize(file->second);
    const auto [wanted, length] = request.range;
    const int64_t offset =
        wanted == io::ByteRange::kTail ? std::max<int64_t>(size - length, 0) : wanted;
    const std::string bytes = file->second.substr(std::min(offset, size), length);
    if (!request.destination) return io::ReadResult{arrow::Buffer::FromString(bytes), offset, size};
    std::ranges::copy(bytes, request.destination->mutable_data());
    return io::ReadResult{arrow::SliceBuffer(request.destination, 0, std::ssize(bytes)), offset,
                          size};
  }

  std::mutex mutex_;
  std::vector<std::pair<std::string, io::ByteRange>> log_;
  std::list<Held> held_;
};

}  // namespace calve::test

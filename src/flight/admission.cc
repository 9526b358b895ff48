#include "flight/admission.h"

#include <arrow/memory_pool.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace calve::flight {
namespace {

// Neither gRPC nor the memory budget calls back, so both are polled.
constexpr std::chrono::milliseconds kPollInterval{50};
// A stream that has waited this long, on its client or on its reader, holds nobody up.
constexpr std::chrono::milliseconds kClientStall{500};
constexpr std::chrono::milliseconds kReaderStall{2000};
// A wide row group, and what the budget does not count: pages, dictionaries and a batch.
constexpr int64_t kMemoryPerStream = int64_t{64} << 20U;
// However long the running streams take, the line moves this often.
constexpr std::chrono::seconds kLongestHold{5};
constexpr int kLeastMoving = 2;
constexpr int kMostStarting = 8;

}  // namespace

bool Admission::Stream::IsStalled(Clock::time_point now) const {
  return stage >= Stage::kStarting &&
         now - stage_since > (stage == Stage::kSending ? kClientStall : kReaderStall);
}

Admission::Admission(Runtime runtime, int most_streams)
    : runtime_(std::move(runtime)),
      most_streams_(most_streams),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

Result<std::unique_ptr<Admission::Seat>> Admission::Enter(const rpc::ServerCallContext& call) {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(streams_) >= most_streams_) {
    return Busy(fmt::format("this server is at its limit of {} streams at once: try again later",
                            most_streams_));
  }
  changed_.notify_all();
  return std::make_unique<Seat>(*this, streams_.insert(streams_.end(), {.call = &call}));
}

int64_t Admission::busy_streams() const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  return std::ranges::count_if(streams_, [&](const Stream& one) { return !one.IsStalled(now); });
}

Metrics Admission::metrics() const {
  const std::scoped_lock lock(mutex_);
  return totals_.value_or(Metrics());
}

// The budget always lets a running stream have its next row group, so only holding streams back
// keeps many of them within it. What one takes shows once it has started, so few start at once.
bool Admission::MayStart(const Stream& candidate) const {
  const auto first = std::ranges::find(streams_, Stage::kWaiting, &Stream::stage);
  if (&*first != &candidate) return false;
  const Clock::time_point now = Clock::now();
  int starting = 0;
  int moving = 0;
  for (const Stream& stream : streams_) {
    if (stream.stage < Stage::kStarting || stream.IsStalled(now)) continue;
    ++moving;
    if (stream.stage == Stage::kStarting) ++starting;
  }
  if (moving < kLeastMoving || now - last_start_ > kLongestHold) return true;
  const int64_t limit = runtime_.memory_limit();
  return moving < limit / kMemoryPerStream && runtime_.memory_in_use() <= limit &&
         starting < std::max(runtime_.threads(), kMostStarting);
}

void Admission::Watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !streams_.empty(); }) && !stop.stop_requested()) {
    std::vector<std::shared_ptr<Reader>> abandoned;
    for (const Stream& stream : streams_) {
      if (stream.reader && stream.call->is_cancelled()) abandoned.push_back(stream.reader);
    }
    lock.unlock();
    for (const auto& reader : abandoned) reader->Cancel();
    abandoned.clear();
    std::this_thread::sleep_for(kPollInterval);
    lock.lock();
  }
}

Admission::Seat::~Seat() {
  // Only this thread writes the pointer. Closing may wait, so it is done outside the lock.
  const std::shared_ptr<Reader> reader = stream_->reader;
  if (reader) {
    static_cast<void>(reader->Close());
    // The next stream has another thread, which would not reuse what this one's allocator keeps.
    arrow::default_memory_pool()->ReleaseUnused();
  }
  const std::scoped_lock lock(admission_.mutex_);
  if (reader && admission_.totals_) {
    admission_.totals_->Add(reader->metrics());
  } else if (reader) {
    admission_.totals_ = reader->metrics();
  }
  admission_.streams_.erase(stream_);
  admission_.changed_.notify_all();
}

Status Admission::Seat::AwaitTurn(std::shared_ptr<Reader> reader) {
  std::unique_lock lock(admission_.mutex_);
  stream_->stage = Stage::kWaiting;
  while (!admission_.MayStart(*stream_)) {
    if (stream_->call->is_cancelled()) return Status::Cancelled("the client has left");
    admission_.changed_.wait_for(lock, kPollInterval);
  }
  stream_->reader = std::move(reader);
  stream_->stage = Stage::kStarting;
  stream_->stage_since = admission_.last_start_ = Clock::now();
  admission_.changed_.notify_all();
  return Status::OK();
}

void Admission::Seat::Note(Stage stage) {
  const std::scoped_lock lock(admission_.mutex_);
  stream_->stage_since = Clock::now();
  if (std::exchange(stream_->stage, stage) == Stage::kStarting) admission_.changed_.notify_all();
}

}  // namespace calve::flight

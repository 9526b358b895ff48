#include "flight/remote_reader.h"

#include <arrow/ipc/dictionary.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "flight/connection.h"
#include "flight/endpoint.h"
#include "flight/request.h"

namespace calve::flight {
namespace {

// So that a ticket outlives one renewal that fails.
constexpr int kRenewalsPerLifetime = 3;

// A thread for each stream fills one short queue, which is all the memory that this holds.
class RemoteReader final : public Reader {
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

 public:
  explicit RemoteReader(FlightReadOptions options) : options_(std::move(options)) {}
  ~RemoteReader() override { static_cast<void>(Close()); }

  Status Open(const rpc::FlightInfo& info, const Address& coordinator) {
    arrow::ipc::DictionaryMemo no_dictionaries;
    ARROW_ASSIGN_OR_RAISE(schema_, info.GetSchema(&no_dictionaries));
    const Result<PlanNotes> notes = PlanNotes::FromJson(info.app_metadata());
    if (!notes.ok() || notes->ticket_lifetime < 1 || notes->ticket_lifetime > INT32_MAX) {
      return Status::Invalid("it is a Flight server, but not calve's");
    }
    for (const rpc::FlightEndpoint& endpoint : info.endpoints()) {
      ARROW_ASSIGN_OR_RAISE(auto locations, UsableLocations(endpoint, coordinator));
      endpoints_.emplace_back(endpoint.ticket, std::move(locations), schema_, options_);
    }
    metrics_.snapshot_id = notes->snapshot_id;
    metrics_.planning_finished = true;
    streams_ = std::min<size_t>(info.ordered() ? 1 : options_.streams, endpoints_.size());
    const std::chrono::milliseconds lifetime = std::chrono::seconds(notes->ticket_lifetime);
    threads_.emplace_back([this, lifetime] {
      while (Pause(lifetime / kRenewalsPerLifetime, stop_.get_token())) {
        for (Endpoint& endpoint : endpoints_) endpoint.Renew(stop_.get_token());
      }
    });
    return Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    Lock lock(mutex_);
    const Clock::time_point asked_at = Clock::now();
    if (!started_at_ && outcome_.ok()) {
      started_at_ = asked_at;
      for (size_t i = 0; i < streams_; ++i) threads_.emplace_back([this] { Fetch(); });
    }
    has_news_.wait(lock, [&] { return !waiting_.empty() || !outcome_.ok() || AllHaveEnded(); });
    ARROW_RETURN_NOT_OK(outcome_);
    const Clock::time_point now = Clock::now();
    metrics_.time_elapsed_fetching += std::chrono::duration<double>(now - asked_at).count();
    metrics_.time_elapsed = std::chrono::duration<double>(now - *started_at_).count();
    if (waiting_.empty()) return Status::OK();

    std::shared_ptr<arrow::RecordBatch>& first = waiting_.front();
    if (first->num_rows() > options_.batch_size) {
      *batch = first->Slice(0, options_.batch_size);
      first = first->Slice(options_.batch_size);
    } else {
      *batch = std::move(first);
      waiting_.pop_front();
      has_room_.notify_one();
    }
    if (metrics_.batches++ == 0) metrics_.time_to_first_batch = metrics_.time_elapsed;
    metrics_.rows += (*batch)->num_rows();
    return Status::OK();
  }

  Status Close() override {
    Fail(Status::Invalid("the reader is closed"));
    Lock lock(mutex_);
    std::vector<std::thread> threads = std::move(threads_);
    lock.unlock();
    for (std::thread& thread : threads) thread.join();
    return Status::OK();
  }

  void Cancel() override { Fail(Status::Cancelled("the scan was cancelled")); }

  // Rows that are no longer needed may still come.
  Status Narrow(const std::string& /*filter*/) override { return Status::OK(); }

  Metrics metrics() const override {
    const Lock lock(mutex_);
    Metrics metrics = metrics_;
    for (const Endpoint& endpoint : endpoints_) {
      metrics.requests += endpoint.attempts();
      metrics.retries += std::max<int64_t>(endpoint.attempts() - 1, 0);
    }
    return metrics;
  }

 private:
  bool AllHaveEnded() const { return ended_ == endpoints_.size(); }

  void Fetch() {
    for (size_t i = next_endpoint_++; i < endpoints_.size(); i = next_endpoint_++) {
      Status status;
      try {
        status = endpoints_[i].Read([this](const auto& batch) { return Offer(batch); },
                                    stop_.get_token());
      } catch (const std::exception& error) {
        status = Status::UnknownError(error.what());
      }
      if (!status.ok()) return Fail(status);
      const Lock lock(mutex_);
      ++ended_;
      has_news_.notify_all();
    }
  }

  Status Offer(const std::shared_ptr<arrow::RecordBatch>& batch) {
    const int64_t bytes = arrow::util::TotalBufferSize(*batch);
    Lock lock(mutex_);
    has_room_.wait(lock, [&] { return waiting_.size() < streams_ || stop_.stop_requested(); });
    if (stop_.stop_requested()) return Status::Cancelled("the scan has ended");
    metrics_.bytes += bytes;
    waiting_.push_back(batch);
    has_news_.notify_one();
    return Status::OK();
  }

  // The first failure is the outcome.
  void Fail(const Status& failure) {
    Lock lock(mutex_);
    if (outcome_.ok()) outcome_ = failure;
    lock.unlock();
    stop_.request_stop();
    lock.lock();
    waiting_.clear();
    has_news_.notify_all();
    has_room_.notify_all();
  }

  const FlightReadOptions options_;
  std::shared_ptr<arrow::Schema> schema_;
  std::deque<Endpoint> endpoints_;
  size_t streams_ = 0;
  std::atomic<size_t> next_endpoint_ = 0;
  std::stop_source stop_;

  mutable std::mutex mutex_;
  std::condition_variable has_news_;
  std::condition_variable has_room_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> waiting_;
  size_t ended_ = 0;
  Status outcome_;
  Metrics metrics_;
  std::optional<Clock::time_point> started_at_;
  std::vector<std::thread> threads_;
};

}  // namespace

Result<std::shared_ptr<Reader>> ReadEndpoints(const rpc::FlightInfo& info,
                                              const Address& coordinator,
                                              const FlightReadOptions& options) {
  auto reader = std::make_shared<RemoteReader>(options);
  ARROW_RETURN_NOT_OK(reader->Open(info, coordinator));
  return reader;
}

}  // namespace calve::flight

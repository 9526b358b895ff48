#include <arrow/ipc/dictionary.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/backoff.h"
#include "base/source_reader.h"
#include "calve/flight.h"
#include "flight/connection.h"
#include "flight/endpoint.h"
#include "flight/request.h"
#include "flight/secrets.h"

namespace calve {
namespace flight {
namespace {

// So that a ticket outlives one renewal that fails.
constexpr int kRenewalsPerLifetime = 3;

// A thread for each stream fills one short queue, which is all the memory that this holds.
class RemoteSource final : public BatchSource {
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

 public:
  explicit RemoteSource(FlightReadOptions options) : options_(std::move(options)) {}
  ~RemoteSource() override { Cancel(); }

  Status Open(const rpc::FlightInfo& info, const std::shared_ptr<arrow::Schema>& schema,
              const Address& coordinator) {
    const Result<PlanNotes> notes = PlanNotes::FromJson(info.app_metadata());
    if (!notes.ok() || notes->ticket_lifetime < 1 || notes->ticket_lifetime > INT32_MAX) {
      return Status::Invalid("it is a Flight server, but not calve's");
    }
    for (const rpc::FlightEndpoint& endpoint : info.endpoints()) {
      ARROW_ASSIGN_OR_RAISE(auto locations, UsableLocations(endpoint, coordinator));
      endpoints_.emplace_back(endpoint.ticket, std::move(locations), schema, options_);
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

  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t& /*number*/) override {
    Lock lock(mutex_);
    const Clock::time_point asked_at = Clock::now();
    if (!std::exchange(started_, true)) {
      for (size_t i = 0; i < streams_; ++i) threads_.emplace_back([this] { Fetch(); });
    }
    has_news_.wait(
        lock, [&] { return !waiting_.empty() || !outcome_.ok() || ended_ == endpoints_.size(); });
    ARROW_RETURN_NOT_OK(outcome_);
    metrics_.time_elapsed_fetching +=
        std::chrono::duration<double>(Clock::now() - asked_at).count();
    if (waiting_.empty()) return nullptr;

    std::shared_ptr<arrow::RecordBatch> first = waiting_.front();
    if (first->num_rows() > options_.batch_size) {
      waiting_.front() = first->Slice(options_.batch_size);
      return first->Slice(0, options_.batch_size);
    }
    waiting_.pop_front();
    has_room_.notify_one();
    return first;
  }

  void Cancel() override { Fail(Status::Cancelled("the scan was cancelled")); }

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
  void Fetch() {
    for (size_t i = next_endpoint_++; i < endpoints_.size(); i = next_endpoint_++) {
      const auto offer = [this](const auto& batch) { return Offer(batch); };
      const Status status = Guarded([&] { return endpoints_[i].Read(offer, stop_.get_token()); });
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
  bool started_ = false;
  // Last, so that they end before what they use does.
  std::vector<std::jthread> threads_;
};

Status CheckReadOptions(const FlightReadOptions& options) {
  if (options.streams < 1) return Status::Invalid("at least one stream must be read at a time");
  if (options.batch_size < 1) return Status::Invalid("the batch size must be at least 1");
  if (options.timeout.count() < 1 || options.timeout > std::chrono::days(1)) {
    return Status::Invalid("the timeout must be from a second to a day");
  }
  return CheckToken(options.token);
}

Result<std::shared_ptr<Reader>> ReadEndpoints(const rpc::FlightInfo& info,
                                              const Address& coordinator,
                                              const FlightReadOptions& options) {
  arrow::ipc::DictionaryMemo no_dictionaries;
  ARROW_ASSIGN_OR_RAISE(const auto schema, info.GetSchema(&no_dictionaries));
  auto source = std::make_shared<RemoteSource>(options);
  ARROW_RETURN_NOT_OK(source->Open(info, schema, coordinator));
  return std::make_shared<SourceReader>(schema, std::move(source));
}

Result<std::shared_ptr<Reader>> PlanAndRead(const Address& coordinator, const std::string& table,
                                            const FlightReadOptions& options) {
  const rpc::FlightDescriptor descriptor = DescribeScan(table, options);
  ARROW_ASSIGN_OR_RAISE(const auto connection, Connection::To(coordinator, options));
  Backoff backoff(options);
  while (true) {
    const auto info = connection->client().GetFlightInfo(connection->call(), descriptor);
    if (info.ok()) return ReadEndpoints(**info, coordinator, options);
    if (!IsBusy(info.status()) || !backoff.Wait(/*is_busy=*/true, {})) return info.status();
  }
}

}  // namespace
}  // namespace flight

arrow::Result<std::shared_ptr<Reader>> ReadFlight(const std::string& uri,
                                                  const FlightReadOptions& options) {
  ARROW_RETURN_NOT_OK(flight::CheckReadOptions(options));
  std::string table;
  ARROW_ASSIGN_OR_RAISE(const auto coordinator, flight::Address::FromUri(uri, &table));
  auto reader = flight::PlanAndRead(coordinator, table, options);
  if (!reader.ok()) return flight::FromServer(uri, reader.status()).WithDetail(nullptr);
  return reader;
}

}  // namespace calve

extern "C" void calve_read_flight(const std::string* uri, const calve::FlightReadOptions* options,
                                  arrow::Result<std::shared_ptr<calve::Reader>>* reader) {
  *reader = calve::ReadFlight(*uri, *options);
}

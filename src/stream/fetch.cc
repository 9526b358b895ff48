#include "stream/fetch.h"

#include <arrow/buffer.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "runtime/range_cache.h"
#include "runtime/recycling_pool.h"

namespace calve::stream {
namespace {

constexpr int64_t kUrgentParts = 4;
constexpr int64_t kWorthFaultingIn = 1 << 20;

class ReservedBuffer final : public arrow::Buffer {
 public:
  ReservedBuffer(const std::shared_ptr<arrow::Buffer>& bytes, AdmittedRange admitted)
      : arrow::Buffer(bytes, 0, bytes->size()), admitted_(std::move(admitted)) {}

 private:
  AdmittedRange admitted_;
};

struct Part {
  size_t range_index;
  io::ByteRange range;
  std::shared_ptr<arrow::Buffer> destination;
};

// Gathers the parts of one fetch.
class Gather {
 public:
  Gather(std::string uri, runtime::RangeCache* cache, FetchCallback done)
      : uri_(std::move(uri)), cache_(cache), done_(std::move(done)) {}

  // Gives the requests to send. Each must `Arrive`, and then the caller must `Finish` once.
  Result<std::vector<Part>> Plan(std::vector<AdmittedRange> wanted, const std::string& cache_scope,
                                 int64_t part_size) {
    std::vector<Part> parts;
    for (AdmittedRange& admitted : wanted) {
      const io::ByteRange whole = admitted.range;
      Range& range = ranges_.emplace_back(Range{std::move(admitted)});
      if (cache_ && range.admitted.cacheable) {
        range.cache_key =
            fmt::format("{} {} {}\n{}", whole.offset, whole.length, cache_scope, uri_);
        if (const auto cached = cache_->Find(range.cache_key)) {
          range.memory = cached->data;
          range.cache_key.clear();
          Note(range, io::ReadResult{cached->data, cached->offset, cached->object_size});
          continue;
        }
      }
      ARROW_ASSIGN_OR_RAISE(range.memory,
                            arrow::AllocateBuffer(whole.length, runtime::RecyclingPool()));
      const int64_t longest =
          range.admitted.is_urgent ? std::max<int64_t>(part_size / kUrgentParts, 1) : part_size;
      const int64_t count =
          whole.offset == io::ByteRange::kTail ? 1 : 1 + (whole.length - 1) / longest;
      const int64_t step = (whole.length + count - 1) / count;
      for (int64_t at = 0; at < whole.length; at += step) {
        const int64_t length = std::min(step, whole.length - at);
        parts.push_back({ranges_.size() - 1,
                         {whole.offset + at, length},
                         arrow::SliceMutableBuffer(range.memory, at, length)});
      }
    }
    pending_ += parts.size();
    return parts;
  }

  void Arrive(size_t index, const Result<io::ReadResult>& part) {
    {
      const std::lock_guard lock(mutex_);
      Note(ranges_[index], part);
    }
    Finish(Status::OK());
  }

  void Finish(const Status& status) {
    {
      const std::lock_guard lock(mutex_);
      if (failure_.ok()) failure_ = Within(uri_, status);
      if (--pending_ > 0) return;
    }
    Result<std::vector<io::ReadResult>> results = Assemble();
    ranges_.clear();
    std::exchange(done_, nullptr)(std::move(results));
  }

 private:
  struct Range {
    AdmittedRange admitted;
    std::shared_ptr<arrow::Buffer> memory;
    int64_t filled = 0;
    // Empty where it is not to be put in the cache.
    std::string cache_key;
  };

  void Note(Range& range, const Result<io::ReadResult>& part) {
    if (!failure_.ok()) return;
    if (!part.ok()) {
      failure_ = part.status();
    } else if (object_size_ >= 0 && object_size_ != part->object_size) {
      failure_ = Status::IOError(uri_, ": the file changed while it was being read");
    } else {
      object_size_ = part->object_size;
      if (part->bytes) range.filled += part->bytes->size();
    }
  }

  Result<std::vector<io::ReadResult>> Assemble() {
    ARROW_RETURN_NOT_OK(failure_);
    std::vector<io::ReadResult> results;
    for (auto& [admitted, memory, filled, cache_key] : ranges_) {
      const io::ByteRange wanted = admitted.range;
      const int64_t offset = wanted.offset == io::ByteRange::kTail
                                 ? std::max<int64_t>(object_size_ - wanted.length, 0)
                                 : wanted.offset;
      // Unfilled memory holds whatever was there before, so a short answer must never pass.
      const int64_t expected = std::clamp<int64_t>(object_size_ - offset, 0, wanted.length);
      if (filled != expected) {
        return Status::IOError(uri_, ": got ", filled, " bytes at offset ", offset, ", not ",
                               expected);
      }
      const std::shared_ptr<arrow::Buffer> bytes = arrow::SliceBuffer(memory, 0, filled);
      if (!cache_key.empty()) cache_->Put(cache_key, {bytes, offset, object_size_}, wanted.length);
      results.push_back(
          {std::make_shared<ReservedBuffer>(bytes, std::move(admitted)), offset, object_size_});
    }
    return results;
  }

  const std::string uri_;
  runtime::RangeCache* const cache_;
  FetchCallback done_;
  std::mutex mutex_;
  std::vector<Range> ranges_;
  // The requests, and the caller.
  size_t pending_ = 1;
  int64_t object_size_ = -1;
  Status failure_;
};

}  // namespace

void Fetch(const Execution& execution, FetchOrder order, const std::stop_token& stop,
           FetchCallback done) {
  const std::string& uri = order.uri;
  const bool caches = order.edition && !execution.cache_scope.empty();
  auto gather = std::make_shared<Gather>(uri, caches ? execution.resources->cache.get() : nullptr,
                                         std::move(done));
  const io::AccessHints hints = execution.store->Hints(uri);
  Result<std::vector<Part>> parts = gather->Plan(
      std::move(order.ranges),
      fmt::format("{} {} {}", hints.reader, order.edition.value_or(""), execution.cache_scope),
      hints.part_size);
  for (size_t i = 0; parts.ok() && i < parts->size(); ++i) {
    Part& part = (*parts)[i];
    // Else the few threads that receive every reply would also clear all of their memory.
    if (hints.is_far && part.range.length >= kWorthFaultingIn) {
      execution.resources->blocking->Submit([memory = std::weak_ptr(part.destination)] {
        if (const auto buffer = memory.lock()) runtime::FaultIn(*buffer);
      });
    }
    execution.store->Read({uri,
                           part.range,
                           std::move(part.destination),
                           {stop, execution.recorder, order.rank},
                           order.recorded_size},
                          [gather, index = part.range_index](const Result<io::ReadResult>& result) {
                            // The store's thread must live on. `done` goes with the last of these
                            // callbacks.
                            static_cast<void>(Guarded([&] {
                              gather->Arrive(index, result);
                              return Status::OK();
                            }));
                          });
  }
  gather->Finish(parts.status());
}

}  // namespace calve::stream

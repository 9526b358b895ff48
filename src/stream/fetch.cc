#include "stream/fetch.h"

#include <arrow/buffer.h>
#include <arrow/util/bit_util.h>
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

io::Worth WorthOf(const FetchOrder& order) {
  if (order.edition == "") return io::Worth::kPlan;
  const auto is_footer = [&](const AdmittedRange& one) {
    return one.cacheable && one.range.length < order.recorded_size;
  };
  return order.is_shared || std::ranges::any_of(order.ranges, is_footer) ? io::Worth::kIndex
                                                                         : io::Worth::kData;
}

// How the ranges of one file become requests.
struct Shape {
  int64_t part_size;
  // Requests start and end at multiples of this.
  int64_t block;
  int64_t recorded_size;
};

// Gathers the parts of one fetch.
class Gather {
 public:
  Gather(std::string uri, runtime::RangeCache* cache, FetchCallback done)
      : uri_(std::move(uri)), cache_(cache), done_(std::move(done)) {}

  // Gives the requests to send. Each must `Arrive`, and then the caller must `Finish` once.
  Result<std::vector<Part>> Plan(std::vector<AdmittedRange> wanted, const std::string& cache_scope,
                                 const Shape& shape) {
    std::vector<Part> parts;
    for (AdmittedRange& admitted : wanted) {
      io::ByteRange whole = admitted.range;
      Range& range = ranges_.emplace_back(Range{std::move(admitted), whole});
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
      whole = range.asked = io::Widen(whole, shape.block, shape.recorded_size);
      ARROW_ASSIGN_OR_RAISE(range.memory,
                            arrow::AllocateBuffer(whole.length, runtime::RecyclingPool()));
      const int64_t longest =
          std::max<int64_t>(shape.part_size / (range.admitted.is_urgent ? kUrgentParts : 1), 1);
      const int64_t count =
          whole.offset == io::ByteRange::kTail ? 1 : 1 + (whole.length - 1) / longest;
      const int64_t step =
          arrow::bit_util::RoundUp(arrow::bit_util::CeilDiv(whole.length, count), shape.block);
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
    // What `memory` stands for, which may be a little more than was admitted.
    io::ByteRange asked;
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
    for (auto& [admitted, asked, memory, filled, cache_key] : ranges_) {
      // Unfilled memory holds whatever was there before, so a short answer must never pass.
      const io::ByteRange expected = io::Clip(asked, object_size_);
      if (filled != expected.length) {
        return Status::IOError(uri_, ": got ", filled, " bytes at offset ", expected.offset,
                               ", not ", expected.length);
      }
      const auto [offset, length] = io::Clip(admitted.range, object_size_);
      const std::shared_ptr<arrow::Buffer> bytes =
          arrow::SliceBuffer(memory, offset - expected.offset, length);
      if (!cache_key.empty()) cache_->Put(cache_key, {bytes, offset, object_size_}, asked.length);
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
  const bool caches = order.edition && !execution.cache_scope.in_memory.empty();
  auto gather = std::make_shared<Gather>(uri, caches ? execution.resources->cache.get() : nullptr,
                                         std::move(done));
  const io::AccessHints hints = execution.store->Hints(uri);
  const io::CacheKey on_disk = hints.cache_block > 0
                                   ? execution.cache_scope.KeyOnDisk(order.edition, WorthOf(order))
                                   : io::CacheKey();
  Result<std::vector<Part>> parts = gather->Plan(
      std::move(order.ranges),
      fmt::format("{} {} {}", hints.reader, order.edition.value_or(""),
                  execution.cache_scope.in_memory),
      {hints.part_size, on_disk.edition.empty() ? 1 : hints.cache_block, order.recorded_size});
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
                           order.recorded_size,
                           on_disk},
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

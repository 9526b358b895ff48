#include "stream/fetch.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <mutex>

namespace calve::stream {
namespace {

class ReservedBuffer final : public arrow::MutableBuffer {
 public:
  ReservedBuffer(const std::shared_ptr<arrow::Buffer>& memory, AdmittedRange admitted)
      : arrow::MutableBuffer(memory, 0, memory->size()), admitted_(std::move(admitted)) {}

 private:
  AdmittedRange admitted_;
};

// Gathers the parts of one fetch.
class Gather {
 public:
  Gather(std::string uri, FetchCallback done) : uri_(std::move(uri)), done_(std::move(done)) {}

  // Before any request is sent.
  void AddRange(io::ByteRange range, std::shared_ptr<arrow::Buffer> memory) {
    ranges_.push_back({range, std::move(memory)});
  }
  void Expect(size_t parts) { pending_ = parts; }

  void Arrive(size_t index, Result<io::ReadResult> part) {
    {
      const std::lock_guard lock(mutex_);
      Note(ranges_[index], std::move(part));
      if (--pending_ > 0) return;
    }
    Result<std::vector<io::ReadResult>> results = Assemble();
    ranges_.clear();
    std::exchange(done_, nullptr)(std::move(results));
  }

 private:
  struct Range {
    io::ByteRange wanted;
    std::shared_ptr<arrow::Buffer> memory;
    int64_t filled = 0;
  };

  void Note(Range& range, Result<io::ReadResult>&& arrived) {
    const Result<io::ReadResult> part = std::move(arrived);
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

  Result<std::vector<io::ReadResult>> Assemble() const {
    ARROW_RETURN_NOT_OK(failure_);
    std::vector<io::ReadResult> results;
    for (const auto& [wanted, memory, filled] : ranges_) {
      const int64_t offset = wanted.offset == io::ByteRange::kTail
                                 ? std::max<int64_t>(object_size_ - wanted.length, 0)
                                 : wanted.offset;
      // Unfilled memory holds whatever was there before, so a short answer must never pass.
      const int64_t expected = std::clamp<int64_t>(object_size_ - offset, 0, wanted.length);
      if (filled != expected) {
        return Status::IOError(uri_, ": got ", filled, " bytes at offset ", offset, ", not ",
                               expected);
      }
      results.push_back({arrow::SliceBuffer(memory, 0, filled), offset, object_size_});
    }
    return results;
  }

  const std::string uri_;
  FetchCallback done_;
  std::mutex mutex_;
  std::vector<Range> ranges_;
  size_t pending_ = 0;
  int64_t object_size_ = -1;
  Status failure_;
};

struct Part {
  size_t range_index;
  io::ByteRange range;
  std::shared_ptr<arrow::Buffer> destination;
};

Result<std::vector<Part>> CutIntoParts(std::vector<AdmittedRange> ranges, int64_t part_size,
                                       Gather& gather) {
  std::vector<Part> parts;
  for (size_t index = 0; index < ranges.size(); ++index) {
    const io::ByteRange range = ranges[index].range;
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> allocated,
                          arrow::AllocateBuffer(range.length));
    auto memory = std::make_shared<ReservedBuffer>(allocated, std::move(ranges[index]));
    const int64_t count =
        range.offset == io::ByteRange::kTail ? 1 : 1 + (range.length - 1) / part_size;
    const int64_t step = (range.length + count - 1) / count;
    for (int64_t at = 0; at < range.length; at += step) {
      const int64_t length = std::min(step, range.length - at);
      parts.push_back(
          {index, {range.offset + at, length}, arrow::SliceMutableBuffer(memory, at, length)});
    }
    gather.AddRange(range, std::move(memory));
  }
  return parts;
}

}  // namespace

void Fetch(const Execution& execution, const std::string& uri, std::vector<AdmittedRange> ranges,
           const std::stop_token& stop, FetchCallback done) {
  auto gather = std::make_shared<Gather>(uri, done);
  Result<std::vector<Part>> parts =
      CutIntoParts(std::move(ranges), execution.store->Hints(uri).part_size, *gather);
  if (!parts.ok()) {
    gather.reset();
    std::exchange(done, nullptr)(Within(uri, parts.status()));
    return;
  }
  gather->Expect(parts->size());
  for (Part& part : *parts) {
    execution.store->Read(
        {uri, part.range, std::move(part.destination), {stop, execution.recorder}},
        [gather, index = part.range_index](Result<io::ReadResult> result) {
          gather->Arrive(index, std::move(result));
        });
  }
}

}  // namespace calve::stream

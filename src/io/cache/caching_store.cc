#include "io/cache/caching_store.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/text.h"
#include "io/blocking.h"
#include "io/cache/cached_object.h"
#include "io/remote/credential_files.h"
#include "runtime/cancellation.h"

namespace calve::io {
namespace {

// One read: what the cache has of it, then the rest from the store, which is kept before it is
// given. So no bytes wait for the disk outside the memory budget, and none is lost at exit.
class CachedRead : public std::enable_shared_from_this<CachedRead> {
 public:
  CachedRead(std::shared_ptr<Store> store, std::shared_ptr<runtime::Executor> blocking,
             CachedObject object, ReadRequest request, Store::ReadCallback done)
      : store_(std::move(store)),
        blocking_(std::move(blocking)),
        object_(std::move(object)),
        request_(std::move(request)),
        done_(std::move(done)) {}

  void Start() {
    OnDisk([](CachedRead& read) { return read.Look(); });
  }

 private:
  template <typename Step>
  void OnDisk(Step step) {
    blocking_->Submit([self = shared_from_this(), step = std::move(step)]() mutable {
      const Status status = Guarded([&] { return step(*self); });
      if (!status.ok() && self->done_) self->End(Within(self->request_.uri, status));
    });
  }

  // A size other than the recorded one may be that of an upload that broke off, and will be mended.
  bool IsAsRecorded(int64_t size) const {
    return request_.recorded_size <= 0 || size == request_.recorded_size;
  }

  Status Look() {
    if (request_.context.stop.stop_requested()) return runtime::CancelledStatus();
    const bool is_tail = request_.range.offset == ByteRange::kTail;
    size_ = request_.recorded_size;
    if (size_ <= 0) size_ = object_.SizeAt(is_tail ? 0 : request_.range.offset).value_or(0);
    range_ = Clip(request_.range, size_);
    if (range_.length == 0) return FetchAll();
    if (!request_.destination) {
      ARROW_RETURN_NOT_OK(arrow::AllocateBuffer(range_.length).Value(&request_.destination));
    }
    const ByteRange rest = object_.Load(size_, range_, request_.destination->mutable_data());
    if (rest == range_) return FetchAll();
    if (const auto& recorder = request_.context.recorder) {
      recorder->Add(&Metrics::bytes_from_cache, range_.length - rest.length);
    }
    if (rest.length == 0) return EndWithRange();
    ReadRequest part = request_;
    part.range = rest;
    part.destination =
        arrow::SliceMutableBuffer(request_.destination, rest.offset - range_.offset, rest.length);
    return Fetch(std::move(part), /*is_all=*/false);
  }

  Status FetchAll() {
    if (request_.range.length == ByteRange::kToEnd) request_.destination.reset();
    return Fetch(request_, /*is_all=*/true);
  }

  Status Fetch(ReadRequest request, bool is_all) {
    store_->Read(std::move(request), [self = shared_from_this(),
                                      is_all](Result<ReadResult> result) {
      if (!result.ok()) return self->End(std::move(result));
      self->OnDisk([fetched = std::move(result).ValueUnsafe(), is_all](CachedRead& read) mutable {
        return read.Arrive(std::move(fetched), is_all);
      });
    });
    return Status::OK();
  }

  Status Arrive(ReadResult fetched, bool is_all) {
    if (IsAsRecorded(fetched.object_size)) object_.Keep(fetched);
    if (is_all) {
      End(std::move(fetched));
      return Status::OK();
    }
    fetched.bytes.reset();
    return fetched.object_size == size_ ? EndWithRange() : FetchAll();
  }

  Status EndWithRange() {
    End(ReadResult{arrow::SliceMutableBuffer(request_.destination, 0, range_.length), range_.offset,
                   size_});
    return Status::OK();
  }

  void End(Result<ReadResult> result) {
    request_.destination.reset();
    std::exchange(done_, nullptr)(std::move(result));
  }

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<runtime::Executor> blocking_;
  const CachedObject object_;
  ReadRequest request_;
  Store::ReadCallback done_;
  // As the cache knows them.
  int64_t size_ = 0;
  ByteRange range_;
};

class BlocksAtHand final : public BytesAtHand {
 public:
  BlocksAtHand(std::shared_ptr<Store> cache, CachedObject object, const WantedAtHand& wanted)
      : cache_(std::move(cache)),
        object_(std::move(object)),
        size_(wanted.size),
        request_{wanted.uri, {}, nullptr, {.recorder = wanted.recorder}, size_, wanted.cache} {}

  Status Read(ByteRange range, uint8_t* out) override {
    const ByteRange rest = object_.Load(size_, range, out);
    if (rest.length == 0) return Status::OK();
    // It was swept or damaged since it was found. So, most likely, was what will be read next.
    ReadRequest request = request_;
    request.range =
        Widen({rest.offset, std::max(rest.length, kRefill)}, Segment::kBlockSize, size_);
    ARROW_ASSIGN_OR_RAISE(const ReadResult read, StartRead(*cache_, std::move(request)).get());
    if (read.object_size != size_) {
      return Status::IOError(request_.uri, ": the file changed while it was being read");
    }
    std::memcpy(out + (rest.offset - range.offset),
                read.bytes->data() + (rest.offset - read.offset), rest.length);
    return Status::OK();
  }

 private:
  static constexpr int64_t kRefill = 1 << 20;

  const std::shared_ptr<Store> cache_;
  const CachedObject object_;
  const int64_t size_;
  const ReadRequest request_;
};

class CachingStore final : public Store, public std::enable_shared_from_this<CachingStore> {
 public:
  CachingStore(std::shared_ptr<Store> store, std::shared_ptr<CacheFolder> folder,
               std::shared_ptr<runtime::Executor> blocking, std::string reader)
      : store_(std::move(store)),
        folder_(std::move(folder)),
        blocking_(std::move(blocking)),
        reader_(std::move(reader)) {}

  void Read(ReadRequest request, ReadCallback done) override {
    std::optional<CachedObject> object = Find(request.uri, request.cache);
    if (!object || !CheckRequest(request).ok()) {
      return store_->Read(std::move(request), std::move(done));
    }
    std::make_shared<CachedRead>(store_, blocking_, std::move(*object), std::move(request),
                                 std::move(done))
        ->Start();
  }

  void List(std::string folder, CallContext context, ListCallback done) override {
    store_->List(std::move(folder), std::move(context), std::move(done));
  }

  AccessHints Hints(std::string_view uri) const override {
    AccessHints hints = store_->Hints(uri);
    hints.cache_block = Segment::kBlockSize;
    return hints;
  }

  std::shared_ptr<BytesAtHand> FindAtHand(const WantedAtHand& wanted) override {
    std::optional<CachedObject> object = Find(wanted.uri, wanted.cache);
    if (!object) return nullptr;
    int64_t bytes = 0;
    for (const ByteRange& range : wanted.ranges) {
      if (!object->IsAtHand(wanted.size, range)) return nullptr;
      bytes += range.length;
    }
    wanted.recorder->Add(&Metrics::bytes_from_cache, bytes);
    object->HoldFilesOpen();
    return std::make_shared<BlocksAtHand>(shared_from_this(), std::move(*object), wanted);
  }

 private:
  std::optional<CachedObject> Find(const std::string& uri, const CacheKey& key) const {
    if (key.edition.empty()) return std::nullopt;
    const std::optional<std::string> site = store_->SiteOf(uri);
    if (!site) return std::nullopt;
    return CachedObject(folder_, Joined({reader_, *site, uri, key.edition}), key.worth);
  }

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<CacheFolder> folder_;
  const std::shared_ptr<runtime::Executor> blocking_;
  const std::string reader_;
};

}  // namespace

std::shared_ptr<Store> WithDiskCache(const runtime::Resources& resources, const Settings& settings,
                                     std::shared_ptr<Store> store) {
  std::shared_ptr<CacheFolder> folder = CacheFolder::Of(resources);
  // What S3 keeps under a customer's key arrives in the clear.
  if (!folder || AsciiLower(settings.Text({"s3.sse.type"})) == "custom") return store;
  // What a catalog vends changes often, but follows from the login, which is among these.
  return std::make_shared<CachingStore>(std::move(store), std::move(folder), resources.blocking,
                                        WhoReads(settings.Own().WithOnlyCloudVariables()));
}

}  // namespace calve::io

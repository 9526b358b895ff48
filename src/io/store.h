#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "io/rank.h"
#include "runtime/recorder.h"

namespace calve::io {

/// Part of an object. A range that passes the object's end is clipped, to nothing if need be.
struct ByteRange {
  /// As `offset`: the range is the last `length` bytes, whatever the object's size.
  static constexpr int64_t kTail = -1;
  /// As `length`: the range runs to the object's end.
  static constexpr int64_t kToEnd = -1;

  int64_t offset = 0;
  int64_t length = kToEnd;

  int64_t end() const { return offset + length; }
  bool operator==(const ByteRange& other) const = default;
};

/// What a call is made on behalf of.
struct CallContext {
  /// Once stopped, the call soon completes, with a Cancelled status unless it had finished.
  std::stop_token stop;
  /// Where requests, bytes and retries are counted. May be null.
  std::shared_ptr<runtime::Recorder> recorder;
  Rank rank;
  /// Of a listing, only the names that start so are wanted. A store may give others too.
  std::string name_start;
};

/// In the order in which a disk cache gives them up: data; footers and deletes; manifests and table
/// metadata.
enum class Worth { kData, kIndex, kPlan };

/// Lets a disk cache keep an object's bytes.
struct CacheKey {
  /// Tells apart the objects that a URI may ever name. Where it is empty, the store is asked.
  std::string edition;
  Worth worth = Worth::kData;
};

struct ReadRequest {
  /// Literal: never decoded or tidied.
  std::string uri;
  ByteRange range;
  /// Mutable memory of `range.length` bytes, to be filled from its start and not touched after the
  /// callback. Null only with `kToEnd`, where the store allocates.
  std::shared_ptr<arrow::Buffer> destination;
  CallContext context;
  /// The object's size as it was recorded, or zero. It may be wrong, and can only save a request.
  int64_t recorded_size = 0;
  CacheKey cache;
};

struct ReadResult {
  /// The part of the destination that was filled.
  std::shared_ptr<arrow::Buffer> bytes;
  /// Where in the object they start; its size if the range lies wholly past its end.
  int64_t offset = 0;
  /// The object's true size.
  int64_t object_size = 0;
};

/// How requests to a store are best shaped, in bytes.
struct AccessHints {
  /// Ranges no further apart than this are cheaper as one.
  int64_t merge_gap = 0;
  /// A file up to this size is cheaper whole than as a footer and then columns.
  int64_t whole_file = 0;
  /// Among many files, one more request for each pays where it spares this many bytes.
  int64_t request_cost = INT64_MAX;
  /// A longer range is faster as parallel requests.
  int64_t part_size = INT64_MAX;
  /// How many bytes fetched ahead, for each decoding thread, usually hide all of the latency.
  int64_t useful_read_ahead = INT64_MAX;
  /// Whether a round trip costs more than copying some megabytes does.
  bool is_far = true;
  /// Stands for whose credentials read the object. What one has read is kept for no other.
  uint64_t reader = 0;
  /// A disk cache keeps only whole blocks of this size. Zero where there is none.
  int64_t cache_block = 0;
};

/// The objects directly inside a folder.
struct Listing {
  std::vector<std::string> names;
  /// By name, as for a `CacheKey`, where the store says.
  std::map<std::string, std::string> editions;
};

/// Parts of an object that has this size. It borrows them for one call.
struct WantedAtHand {
  const std::string& uri;
  int64_t size;
  std::span<const ByteRange> ranges;
  std::shared_ptr<runtime::Recorder> recorder;
  CacheKey cache;
};

/// Parts of an object that a store can give without waiting. Fetching those ahead would hide no
/// latency, and would fill memory that a few small buffers, used again and again, can spare.
/// Thread-safe.
class BytesAtHand {
 public:
  virtual ~BytesAtHand() = default;
  /// Blocks no longer than copying takes, as a rule. Failures name the URI.
  virtual Status Read(ByteRange range, uint8_t* out) = 0;
};

/// Objects by URI. Thread-safe.
///
/// A call never blocks. Its callback runs exactly once, on any thread, perhaps before the call
/// returns, and must be quick. The store has let go of the request's destination by then. Failures
/// name the URI. Destroying a store, which a callback may do, may cancel the calls under way.
class Store {
 public:
  using ReadCallback = std::function<void(Result<ReadResult>)>;
  using ListCallback = std::function<void(Result<Listing>)>;

  virtual ~Store() = default;

  virtual void Read(ReadRequest request, ReadCallback done) = 0;
  /// A folder that is not there is empty.
  virtual void List(std::string folder, CallContext context, ListCallback done) = 0;
  virtual AccessHints Hints(std::string_view uri) const = 0;
  /// Null unless the object has this size, and all of these ranges are at hand. They then count as
  /// read. A store that wraps another passes this on only if it leaves the bytes as they are.
  virtual std::shared_ptr<BytesAtHand> FindAtHand(const WantedAtHand& /*wanted*/) {
    return nullptr;
  }
  /// Tells apart the servers at which a remote store may look for this URI.
  virtual std::optional<std::string> SiteOf(std::string_view /*uri*/) const { return std::nullopt; }
};

/// Whether a call failed because there is no such object.
bool IsNotFound(const Status& status);
/// Whether a call failed for want of permission. S3 answers so for a missing object too, where the
/// caller may not list its bucket.
bool IsAccessDenied(const Status& status);

// For those who implement a Store.

/// IOErrors that the two tests above recognise, whatever is later added to their message.
Status NotFound(std::string message);
Status AccessDenied(std::string message);

/// Gives the store for `uri`, which it may rewrite. Thread-safe.
using Route = std::function<Result<std::shared_ptr<Store>>(std::string& uri)>;
/// A store that passes each call on as `route` says.
std::shared_ptr<Store> Routed(Route route);

/// Fails where the range is malformed or the destination cannot hold it.
Status CheckRequest(const ReadRequest& request);

/// The part of `range` that an object of this size has, with neither kTail nor kToEnd in it.
ByteRange Clip(const ByteRange& range, int64_t object_size);

/// The whole blocks that hold `range`. A tail is widened by the recorded size, if there is one.
ByteRange Widen(const ByteRange& range, int64_t block, int64_t recorded_size);

}  // namespace calve::io

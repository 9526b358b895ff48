#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/status.h"
#include "io/store.h"

namespace calve::stream {

class SharedWork;
class Unit;
using UnitPtr = std::unique_ptr<Unit>;

/// A piece of a stream's output, which the stream does not look into.
struct Item {
  std::shared_ptr<void> value;
  /// What a limit counts. The stream lowers it on the item that reaches the limit.
  int64_t rows = 0;
  /// What it costs while it waits for the consumer.
  int64_t bytes = 0;
  /// Its place: how many items the stream gave before it.
  int64_t number = 0;
};

/// Tells apart the files that have had one name in a table: empty where no name comes twice.
/// Without one, nothing of a file is cached.
using Edition = std::optional<std::string>;

/// The unit goes on once these ranges are fetched and this work is done.
struct Wait {
  std::string uri;
  /// Each has a length; it may be a tail.
  std::vector<io::ByteRange> ranges;
  std::vector<std::shared_ptr<SharedWork>> shared;
  /// Whether the bytes are worth keeping for later executions. Those of shared work always are.
  bool cacheable = false;
  /// Whether a failed fetch goes to the unit's `Recover`, rather than end the stream at once.
  bool may_fail = false;
  /// About how many units these bytes will keep busy.
  int64_t units_fed = 1;
  /// Whether the unit, or its last child, will ask for more. In an ordered stream later units'
  /// rounds then wait their turn, since their bytes could not be used before those.
  bool has_sequel = false;
  /// As in `io::ReadRequest`.
  int64_t recorded_size = 0;
  Edition edition;
};

/// The unit ends, and these take its place in the order. An added unit's children queue for places
/// of their own. Their children share their parent's place and start at once, and of those only the
/// last may have children in turn.
struct Children {
  std::vector<UnitPtr> units;
};

/// The unit's next step is decoding, so open-ahead leaves it for a decoding thread.
struct Ready {};

struct Done {};

using Step = std::variant<Wait, Children, Ready, Item, Done>;

/// Resumable work that does no I/O itself.
///
/// Steps run one at a time, on any thread. A step that follows `Ready` or an `Item` runs on a
/// decoding thread, and only such a step may answer with an `Item`; every other runs ahead, in the
/// background. A step may throw: that fails the stream, as a bad status does.
class Unit {
 public:
  virtual ~Unit() = default;

  /// `fetched` answers the ranges of the last `Wait`, in their order. Its buffers count against the
  /// memory budget for as long as they, or slices of them, are held.
  virtual Result<Step> Advance(std::vector<io::ReadResult> fetched) = 0;
  /// The step that takes the place of `Advance` where a `Wait` that `may_fail` did. It too follows
  /// that wait's shared work.
  virtual Result<Step> Recover(const Status& failure) { return failure; }

  /// The file to name in a failure.
  virtual const std::string& name() const = 0;
};

/// Work that several units of one stream depend on, such as loading a delete file. The stream runs
/// it once, when the first of them asks. Its unit may only wait and be done; what it leaves behind
/// is visible to every unit that waited for it.
class SharedWork {
 public:
  explicit SharedWork(UnitPtr unit) : unit_(std::move(unit)) {}

 private:
  friend class Schedule;

  // Both guarded by the stream's lock.
  UnitPtr unit_;
  bool done_ = false;
};

}  // namespace calve::stream

#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "runtime/cancellation.h"
#include "stream/stream.h"

namespace calve::plan {

struct ManifestStreamOptions {
  int threads = 1;
  /// Start with a few files at once, for a consumer that may want no more.
  bool deepens_gradually = false;
  std::stop_token stop;
};

/// Runs units whose items each hold a `T`, in order and a bounded distance ahead. `Next` is for one
/// thread at a time.
template <typename T>
class ManifestStream {
 public:
  ManifestStream(std::vector<stream::UnitPtr> units, stream::Execution execution,
                 const ManifestStreamOptions& options)
      : stream_(std::move(execution), ToStreamOptions(options)),
        on_stop_(options.stop, Canceller{&stream_}) {
    for (stream::UnitPtr& unit : units) stream_.Add(std::move(unit));
    stream_.Close();
  }

  /// Null at the end.
  Result<std::shared_ptr<T>> Next() {
    ARROW_ASSIGN_OR_RAISE(const std::optional<stream::Item> item, stream_.Next());
    return item ? std::static_pointer_cast<T>(item->value) : nullptr;
  }

 private:
  struct Canceller {
    stream::Stream* stream;
    void operator()() const { stream->Fail(runtime::CancelledStatus()); }
  };

  static stream::StreamOptions ToStreamOptions(const ManifestStreamOptions& options) {
    constexpr int64_t kMaxBytesAhead = 64 << 20;
    stream::StreamOptions result;
    result.threads = options.threads;
    result.helpers = options.threads - 1;
    result.ordered = true;
    result.max_bytes_ahead = kMaxBytesAhead;
    result.starts_shallow = options.deepens_gradually;
    return result;
  }

  stream::Stream stream_;
  std::stop_callback<Canceller> on_stop_;
};

}  // namespace calve::plan

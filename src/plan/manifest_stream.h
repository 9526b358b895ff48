#pragma once

#include <cstdint>
#include <functional>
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
      : stream_(std::move(execution), {.threads = options.threads,
                                       .helpers = options.threads - 1,
                                       .ordered = true,
                                       .starts_shallow = options.deepens_gradually,
                                       .max_bytes_ahead = kMaxBytesAhead}),
        on_stop_(options.stop, [this] { stream_.Fail(runtime::CancelledStatus()); }) {
    for (stream::UnitPtr& unit : units) stream_.Add(std::move(unit));
    stream_.Close();
  }

  /// Null at the end.
  Result<std::shared_ptr<T>> Next() {
    ARROW_ASSIGN_OR_RAISE(const std::optional<stream::Item> item, stream_.Next());
    return item ? std::static_pointer_cast<T>(item->value) : nullptr;
  }

 private:
  static constexpr int64_t kMaxBytesAhead = 64 << 20;

  stream::Stream stream_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace calve::plan

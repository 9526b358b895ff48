#include "read/deletes/key_forecast.h"

#include <algorithm>
#include <string>

namespace calve::read {
namespace {

constexpr int64_t kExpectedBytesPerKey = 64;
// The loader keeps keys in half the limit, and they may take more room than expected.
constexpr int64_t kRecentShareDivisor = 4;

}  // namespace

int64_t ExpectedKeyBytes(int64_t keys, int64_t limit) {
  return std::clamp<int64_t>(keys, 0, limit / kExpectedBytesPerKey) * kExpectedBytesPerKey;
}

int64_t KeyForecast::NewBytes(const task::DeleteList& deletes) {
  const task::DeleteList keys = deletes.OfKind(format::Content::kEqualityDeletes);
  const int64_t bytes = Note(keys);
  if (bytes > limit_ / kRecentShareDivisor - recent_bytes_) {
    *this = KeyForecast(limit_);
    Note(keys);
  } else {
    recent_bytes_ += bytes;
  }
  return bytes;
}

int64_t KeyForecast::Note(const task::DeleteList& keys) {
  int64_t bytes = 0;
  shared_.VisitOpen(keys, [&](const format::ContentFilePtr& file) {
    if (path_hashes_.insert(ankerl::unordered_dense::hash<std::string>()(file->path)).second) {
      bytes += ExpectedKeyBytes(file->record_count, limit_ - bytes);
    }
    return true;
  });
  return bytes;
}

}  // namespace calve::read

#include "check/reach.h"

#include "io/blocking.h"
#include "io/relocate.h"
#include "io/uri.h"

namespace calve::check {
namespace {

constexpr int64_t kLongestRun = 16;

// A URI as far as its bucket; empty for the local disk.
std::string BucketOf(const std::string& uri) {
  if (io::IsLocal(uri)) return "";
  const size_t mark = uri.find("://");
  return mark == std::string::npos ? io::SchemeOf(uri) : uri.substr(0, uri.find('/', mark + 3));
}

}  // namespace

Status Reach::Note(const std::string& path, const Outcome& outcome) {
  const bool is_missing = outcome.is_from_store && io::IsNotFound(outcome.failure);
  const bool is_refused = outcome.is_from_store && !is_missing;
  if (!is_refused && !is_missing && !outcome.size) return Status::OK();
  has_answers_ = has_answers_ || !is_refused;
  const std::string name = BucketOf(io::Relocated(subject_.context().relocations, path));
  // A disk is always within reach, and its refusals take no time.
  if (name.empty()) return Status::OK();
  Bucket& bucket = buckets_[name];
  if (!is_refused) {
    bucket.answered_for = path;
    bucket.refusals = 0;
    return Status::OK();
  }
  if (bucket.refusals++ == 0) bucket.first_refusal = outcome.failure;
  return bucket.refusals < kLongestRun ? Status::OK() : Judge(bucket);
}

Status Reach::Settle() {
  for (auto& [name, bucket] : buckets_) {
    // A few files that lie astray are the table's fault.
    const bool is_astray = bucket.answered_for.empty() && has_answers_;
    if (bucket.refusals > 0 && !is_astray) ARROW_RETURN_NOT_OK(Judge(bucket));
  }
  return Status::OK();
}

Status Reach::Judge(Bucket& bucket) const {
  bucket.refusals = 0;
  if (!bucket.answered_for.empty()) {
    Status again = io::StartRead(*subject_.execution.store, bucket.answered_for, {0, 1},
                                 {subject_.stop, subject_.execution.recorder})
                       .get()
                       .status();
    if (again.ok() || io::IsNotFound(again)) return Status::OK();
    if (again.IsCancelled()) return again;
  }
  return bucket.first_refusal.WithMessage("the store gives no file, so the table was not checked: ",
                                          bucket.first_refusal.message());
}

}  // namespace calve::check

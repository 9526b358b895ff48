#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "check/attempt.h"
#include "check/subject.h"

namespace calve::check {

/// Tells files that a store will not give from a store that gives none. After a run of refusals
/// from one bucket, it asks again for a file that the bucket has answered for. If there is no such
/// file, or that now fails too, the check ends with the first refusal. Not thread-safe.
class Reach {
 public:
  explicit Reach(const Subject& subject) : subject_(subject) {}

  /// May block.
  Status Note(const std::string& path, const Outcome& outcome);
  /// Judges the shorter runs that are left at the end. May block.
  Status Settle();

 private:
  struct Bucket {
    std::string answered_for;
    int64_t refusals = 0;
    Status first_refusal;
  };

  Status Judge(Bucket& bucket) const;

  const Subject& subject_;
  std::map<std::string, Bucket> buckets_;
  /// From any bucket, or from the disk.
  bool has_answers_ = false;
};

}  // namespace calve::check

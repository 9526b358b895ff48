#pragma once

#include <cstdint>

#include "check/finding.h"
#include "check/subject.h"
#include "format/content_file.h"

namespace calve::check {

/// Sums over the live entries of a snapshot's manifests. A plain value.
class Totals {
 public:
  void Add(const format::ContentFile& file);

  /// Holds them against the snapshot's summary, which is sound only if every manifest was read.
  /// False where the summary has more, so that files may be lost.
  bool Compare(const Subject& subject, Findings& findings) const;

 private:
  int64_t data_files_ = 0;
  int64_t records_ = 0;
  int64_t delete_files_ = 0;
  int64_t position_deletes_ = 0;
  int64_t equality_deletes_ = 0;
};

}  // namespace calve::check

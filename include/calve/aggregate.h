#pragma once

#include <arrow/result.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "calve/period.h"
#include "calve/reader.h"
#include "calve/scan.h"

// Answers about a scan's rows, for which most files stay closed. Names are as in
// `ScanOptions::columns`, and may be of any primitive column of the table or field of a struct.
//
// The functions are thread-safe, and their readers may outlive the scan. The structs are plain
// values, to which later releases may add members.
namespace calve {

struct AggregateOptions {
  bool count = true;
  std::vector<std::string> min;
  std::vector<std::string> max;
};

/// One row: `count`, then `min(NAME)` and `max(NAME)` for each name. An extreme is null where no
/// row has a value, and NaN is the greatest number.
///
/// Bounds only choose the files to open: each extreme is a value that was read.
arrow::Result<std::shared_ptr<Reader>> Aggregate(const Scan& scan, const AggregateOptions& options,
                                                 const ReadOptions& read = {});

struct GroupKey {
  std::string column;
  /// Of a date or a timestamp: values in one period count as equal.
  std::optional<Period> period;
};

struct GroupOptions {
  std::vector<GroupKey> keys;
  /// The zone of the periods of instants: an IANA name or an offset.
  std::string timezone = "UTC";
  /// In its place, for an engine with zone rules of its own. One thread at a time calls it.
  UtcOffset utc_offset;
};

/// Partial counts, for the caller to add up by key: a column for each key, and then `count`. Files
/// that the manifests place in one group stay closed, and all other rows come with a count of 1.
/// The value of a key with a period is any in that period.
arrow::Result<std::shared_ptr<Reader>> CountGroups(const Scan& scan, const GroupOptions& options,
                                                   const ReadOptions& read = {});

}  // namespace calve

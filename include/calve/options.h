#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calve/expression.h"

// Plain values. Later releases may add members, so set them by name.
namespace calve {

using Properties = std::map<std::string, std::string, std::less<>>;

/// Reads what a table records under the prefix `from` at the prefix `to` instead. Prefixes match
/// whole segments, in any spelling of one place, such as `s3` and `s3a`. Either may be relative,
/// and `.` as `from` matches every relative path. The table's own path is relocated too, unless it
/// lies under `to`. One that covers the table's location turns off the check for a copied table.
struct Relocation {
  std::string from;
  std::string to;

  bool operator==(const Relocation& other) const = default;
};

/// How to reach a table and its files.
struct StorageOptions {
  /// Keys as Java Iceberg and PyIceberg spell them, such as `s3.endpoint`. They win over those that
  /// are configured for the catalog.
  Properties properties;
  /// The longest matching prefix wins.
  std::vector<Relocation> relocations;
  /// Told, in one line, of a choice made on the caller's behalf, such as which metadata file of a
  /// folder was opened. Called on the thread that opens the table.
  std::function<void(const std::string&)> on_notice;
  /// The catalog, as `.pyiceberg.yaml` and the PYICEBERG_* variables name it. Empty means the
  /// default one; for a worker, the one that its tasks name.
  std::string catalog;
};

/// Which rows and columns a scan gives.
struct ScanOptions {
  /// Names, in the order wanted; `a.b` gives the struct or variant `a` cut down to `b`. Unset means
  /// every column. An empty list gives batches with rows but no columns, as a count needs.
  std::optional<std::vector<std::string>> columns;
  /// Built, or given as text. By default, every row.
  Expression filter;
  std::optional<int64_t> limit;

  /// At most one of these three; with none, the current snapshot is read.
  std::optional<int64_t> snapshot_id;
  std::optional<std::string> ref;
  /// ISO 8601, or milliseconds since 1970.
  std::optional<std::string> as_of;

  /// Only the rows appended after this snapshot.
  std::optional<int64_t> since_snapshot_id;
  /// The same, after the snapshot of a branch or tag.
  std::optional<std::string> since_ref;
  /// With either: pass over commits that overwrite or delete, rather than refuse them.
  bool skip_overwrites = false;

  /// The zone of times that name none, in `filter` and `as_of`: an IANA name or an offset.
  std::string timezone = "UTC";
  /// Off, no statistic or partition value is trusted: every file is read and every row tested.
  bool prune = true;
};

enum class Planning {
  /// Files are read while manifests still are.
  kLazy,
  /// Every manifest is read before the first file.
  kEager,
};

/// How one execution runs. None of these changes which rows it gives, short of a limit.
struct ReadOptions {
  /// Threads that decode, the caller's included. Zero means as many as the runtime has.
  int threads = 0;
  /// Files per thread kept open ahead of decoding. Unset means as many as the memory limit allows.
  std::optional<int> open_ahead;
  Planning planning = Planning::kLazy;
  /// Keep the order of manifest, entry and row, and the same batch boundaries at any thread count.
  bool ordered = false;
  /// The caller keeps every batch. Those that wait for their turn are then not held to the memory
  /// limit, so order never holds a thread back.
  bool collects = false;
  /// The most rows in a batch. Batches of wide rows are cut shorter.
  int64_t batch_size = 32768;
  /// Join short batches, as a selective filter leaves them. Their rows then come later.
  bool full_batches = true;
  /// The most rows of a Parquet row group that one thread takes. Slices of wide rows are shorter.
  int64_t slice_rows = 262144;
  /// Where keys of equality deletes that do not fit the memory limit wait, in files without names.
  /// Empty means `TMPDIR`, or else /tmp.
  std::string spill_directory;

  /// For an engine with threads of its own: `threads` of them call `ReadNext` and do all the
  /// decoding, and the runtime's threads only open files ahead.
  bool callers_decode = false;
  /// Lets a top-level column of any one batch come in a cheaper type than the reader's schema has:
  /// a string or binary as a dictionary with int32 indices, a decimal as decimal32 or decimal64.
  /// The batch's own schema says which. The batches of a row group share their dictionary. None
  /// are joined.
  bool compact_arrays = false;
};

}  // namespace calve

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace calve {

/// What one execution has done so far. A plain value; later releases may add members.
/// Times are seconds. Those that say so are summed over threads, and can exceed `time_elapsed`.
struct Metrics {
  std::optional<int64_t> snapshot_id;
  int64_t rows = 0;
  int64_t batches = 0;

  double time_elapsed = 0;
  double time_to_first_batch = 0;
  /// A decoding thread idle while a file opens, summed over threads.
  double time_elapsed_opening = 0;
  /// A decoding thread idle for any other I/O, manifests included, summed over threads.
  double time_elapsed_fetching = 0;
  /// Decoding, filtering and applying deletes, summed over threads.
  double time_elapsed_decoding = 0;
  /// From the start of each file's opening to its end, hidden or not, summed over files.
  double metadata_load_time = 0;
  /// Decoding manifests and matching deletes, summed over threads.
  double time_elapsed_planning = 0;

  int64_t manifests_total = 0;
  int64_t manifests_read = 0;
  /// Live data files and their rows and bytes, in the manifests that were read.
  int64_t files_considered = 0;
  int64_t rows_considered = 0;
  int64_t bytes_considered = 0;
  /// What is left of them after pruning.
  int64_t files_planned = 0;
  int64_t rows_planned = 0;
  int64_t bytes_planned = 0;
  bool planning_finished = false;

  /// Data files, or splits of them, that were opened, and that were read to their end.
  int64_t files = 0;
  int64_t files_finished = 0;
  /// Row groups, ORC stripes or runs of Avro blocks: those in the opened files.
  int64_t row_groups_total = 0;
  /// What the large ones were cut into.
  int64_t slices = 0;
  /// Those that were decoded.
  int64_t row_groups = 0;
  int64_t row_groups_pruned_by_statistics = 0;
  int64_t row_groups_pruned_by_bloom_filter = 0;
  int64_t row_groups_pruned_by_dictionary = 0;
  int64_t rows_pruned_by_page_index = 0;
  /// Rows that were looked at, before deletes and the filter.
  int64_t rows_scanned = 0;
  int64_t rows_removed_by_filter = 0;

  /// A file that is loaded again counts again. Its bytes are as its manifest records them.
  int64_t delete_files_loaded = 0;
  int64_t delete_bytes_loaded = 0;
  /// Of equality deletes: the keys read, the most memory that they held, and what went to disk.
  int64_t delete_keys_loaded = 0;
  int64_t delete_keys_peak_memory = 0;
  int64_t delete_bytes_spilled = 0;
  /// Decoding delete files and applying them, each summed over threads.
  double delete_load_time = 0;
  double delete_apply_time = 0;
  int64_t rows_removed_by_position_deletes = 0;
  int64_t rows_removed_by_deletion_vectors = 0;
  int64_t rows_removed_by_equality_deletes = 0;

  /// Requests to the store, retries included, and the bytes that they returned.
  int64_t requests = 0;
  int64_t bytes = 0;
  int64_t retries = 0;
  /// What the disk cache gave in the store's place.
  int64_t bytes_from_cache = 0;
  /// The most that this execution held of the memory budget, in bytes.
  int64_t peak_memory = 0;

  /// Sums each figure with that of another execution. Keeps `snapshot_id` only if they share it.
  void Add(const Metrics& other);
  /// The same for an execution that ended before this one began, so peaks do not add up.
  void AddEarlier(const Metrics& earlier);

  /// One JSON object, with the members' names as keys.
  std::string ToJson() const;
};

}  // namespace calve

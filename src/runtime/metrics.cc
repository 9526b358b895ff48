#include "calve/metrics.h"

#include <fmt/format.h>

#include <type_traits>

namespace calve {

std::string Metrics::ToJson() const {
  std::string json = R"({"snapshot_id": )" + (snapshot_id ? std::to_string(*snapshot_id) : "null");
  const auto add = [&json](const char* name, auto value) {
    if constexpr (std::is_floating_point_v<decltype(value)>) {
      json += fmt::format(R"(, "{}": {:.6f})", name, value);
    } else {
      json += fmt::format(R"(, "{}": {})", name, value);
    }
  };
  add("rows", rows);
  add("batches", batches);
  add("time_elapsed", time_elapsed);
  add("time_to_first_batch", time_to_first_batch);
  add("time_elapsed_opening", time_elapsed_opening);
  add("time_elapsed_fetching", time_elapsed_fetching);
  add("time_elapsed_decoding", time_elapsed_decoding);
  add("metadata_load_time", metadata_load_time);
  add("time_elapsed_planning", time_elapsed_planning);
  add("manifests_total", manifests_total);
  add("manifests_read", manifests_read);
  add("files_considered", files_considered);
  add("rows_considered", rows_considered);
  add("bytes_considered", bytes_considered);
  add("files_planned", files_planned);
  add("rows_planned", rows_planned);
  add("bytes_planned", bytes_planned);
  add("planning_finished", planning_finished);
  add("files", files);
  add("files_finished", files_finished);
  add("row_groups_total", row_groups_total);
  add("row_groups", row_groups);
  add("row_groups_pruned_by_statistics", row_groups_pruned_by_statistics);
  add("row_groups_pruned_by_bloom_filter", row_groups_pruned_by_bloom_filter);
  add("rows_pruned_by_page_index", rows_pruned_by_page_index);
  add("rows_scanned", rows_scanned);
  add("rows_removed_by_filter", rows_removed_by_filter);
  add("delete_files_loaded", delete_files_loaded);
  add("delete_load_time", delete_load_time);
  add("delete_apply_time", delete_apply_time);
  add("rows_removed_by_position_deletes", rows_removed_by_position_deletes);
  add("rows_removed_by_deletion_vectors", rows_removed_by_deletion_vectors);
  add("rows_removed_by_equality_deletes", rows_removed_by_equality_deletes);
  add("requests", requests);
  add("bytes", bytes);
  add("retries", retries);
  add("peak_memory", peak_memory);
  return json + "}";
}

}  // namespace calve

#include "calve/metrics.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/json_writer.h"

namespace calve {
namespace {

// Every member but the snapshot's id.
template <typename Visitor>
void VisitFigures(const Visitor& visit) {
  visit("rows", &Metrics::rows);
  visit("batches", &Metrics::batches);
  visit("time_elapsed", &Metrics::time_elapsed);
  visit("time_to_first_batch", &Metrics::time_to_first_batch);
  visit("time_elapsed_opening", &Metrics::time_elapsed_opening);
  visit("time_elapsed_fetching", &Metrics::time_elapsed_fetching);
  visit("time_elapsed_decoding", &Metrics::time_elapsed_decoding);
  visit("metadata_load_time", &Metrics::metadata_load_time);
  visit("time_elapsed_planning", &Metrics::time_elapsed_planning);
  visit("manifests_total", &Metrics::manifests_total);
  visit("manifests_read", &Metrics::manifests_read);
  visit("files_considered", &Metrics::files_considered);
  visit("rows_considered", &Metrics::rows_considered);
  visit("bytes_considered", &Metrics::bytes_considered);
  visit("files_planned", &Metrics::files_planned);
  visit("rows_planned", &Metrics::rows_planned);
  visit("bytes_planned", &Metrics::bytes_planned);
  visit("planning_finished", &Metrics::planning_finished);
  visit("files", &Metrics::files);
  visit("files_finished", &Metrics::files_finished);
  visit("row_groups_total", &Metrics::row_groups_total);
  visit("slices", &Metrics::slices);
  visit("row_groups", &Metrics::row_groups);
  visit("row_groups_pruned_by_statistics", &Metrics::row_groups_pruned_by_statistics);
  visit("row_groups_pruned_by_bloom_filter", &Metrics::row_groups_pruned_by_bloom_filter);
  visit("row_groups_pruned_by_dictionary", &Metrics::row_groups_pruned_by_dictionary);
  visit("rows_pruned_by_page_index", &Metrics::rows_pruned_by_page_index);
  visit("rows_scanned", &Metrics::rows_scanned);
  visit("rows_removed_by_filter", &Metrics::rows_removed_by_filter);
  visit("delete_files_loaded", &Metrics::delete_files_loaded);
  visit("delete_bytes_loaded", &Metrics::delete_bytes_loaded);
  visit("delete_keys_loaded", &Metrics::delete_keys_loaded);
  visit("delete_keys_peak_memory", &Metrics::delete_keys_peak_memory);
  visit("delete_bytes_spilled", &Metrics::delete_bytes_spilled);
  visit("delete_load_time", &Metrics::delete_load_time);
  visit("delete_apply_time", &Metrics::delete_apply_time);
  visit("rows_removed_by_position_deletes", &Metrics::rows_removed_by_position_deletes);
  visit("rows_removed_by_deletion_vectors", &Metrics::rows_removed_by_deletion_vectors);
  visit("rows_removed_by_equality_deletes", &Metrics::rows_removed_by_equality_deletes);
  visit("requests", &Metrics::requests);
  visit("bytes", &Metrics::bytes);
  visit("retries", &Metrics::retries);
  visit("bytes_from_cache", &Metrics::bytes_from_cache);
  visit("peak_memory", &Metrics::peak_memory);
}

}  // namespace

void Metrics::Add(const Metrics& other) {
  if (snapshot_id != other.snapshot_id) snapshot_id.reset();
  VisitFigures([&]<typename Figure>(const char*, Figure Metrics::* member) {
    if constexpr (std::is_same_v<Figure, bool>) {
      this->*member = this->*member && other.*member;
    } else {
      this->*member += other.*member;
    }
  });
}

void Metrics::AddEarlier(const Metrics& earlier) {
  const Metrics own = *this;
  Add(earlier);
  snapshot_id = own.snapshot_id;
  time_to_first_batch = (earlier.batches > 0 ? earlier : own).time_to_first_batch;
  peak_memory = std::max(own.peak_memory, earlier.peak_memory);
  delete_keys_peak_memory = std::max(own.delete_keys_peak_memory, earlier.delete_keys_peak_memory);
}

std::string Metrics::ToJson() const {
  JsonWriter out;
  out.BeginObject().Key("snapshot_id");
  snapshot_id ? out.Int(*snapshot_id) : out.Null();
  VisitFigures([&]<typename Figure>(const char* name, Figure Metrics::* member) {
    if constexpr (std::is_floating_point_v<Figure>) {
      out.Key(name).Double(std::round(this->*member * 1e6) / 1e6);
    } else if constexpr (std::is_same_v<Figure, bool>) {
      out.Key(name).Bool(this->*member);
    } else {
      out.Key(name).Int(this->*member);
    }
  });
  // People read it too. No name or figure holds either mark.
  std::string spaced;
  for (const char c : out.EndObject().Finish()) {
    spaced += c;
    if (c == ',' || c == ':') spaced += ' ';
  }
  return spaced;
}

}  // namespace calve

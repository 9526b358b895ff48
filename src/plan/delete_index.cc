#include "plan/delete_index.h"

#include <algorithm>
#include <optional>
#include <span>

#include "expr/bounds.h"
#include "format/metadata_columns.h"
#include "io/relocate.h"
#include "plan/pruning.h"

namespace calve::plan {
namespace {

using format::Content;
using format::ContentFile;
using format::ContentFilePtr;

// A byte that UTF-8 never has.
constexpr char kAboveAnyText = '\xFF';

bool SharePartition(const ContentFile& a, const ContentFile& b) {
  return a.spec_id == b.spec_id && a.partition == b.partition;
}

// The places of the data files that a position delete file may be for, by its bounds. Those are
// in the order of the paths as they are spelled, and may be only their starts.
ValueRange PlacesOf(const ContentFile& deletes, const std::vector<Relocation>& relocations) {
  const format::ColumnMetrics* paths = deletes.FindMetrics(format::kDeletePathColumnId);
  if (paths == nullptr || !paths->lower_bound || !paths->upper_bound) return {};
  const std::string& lower = *paths->lower_bound;
  const std::string& upper = *paths->upper_bound;
  const std::string_view common(lower.begin(), std::ranges::mismatch(lower, upper).in1);
  if (lower > upper || !io::FixesPlace(relocations, common)) return {};
  return {format::Literal::Bytes(io::PlaceOf(relocations, lower)),
          format::Literal::Bytes(io::PlaceOf(relocations, upper))};
}

// Not every writer rounds a cut upper bound up, so the range takes in all that start with it.
ValueRange WithLongerPaths(ValueRange places) {
  if (!places.is_open()) places.high = format::Literal::Bytes(places.high.bytes() + kAboveAnyText);
  return places;
}

// Java's readers want a vector to spell its data file's path as the task does.
ContentFilePtr SpelledAs(const ContentFile& data, const ContentFilePtr& deletes) {
  if (deletes->referenced_data_file.value_or(data.path) == data.path) return deletes;
  auto copy = std::make_shared<ContentFile>(*deletes);
  copy->referenced_data_file = data.path;
  return copy;
}

DeleteGroup::Keys PathsAsKey(ValueRange paths) {
  return {{.may_have_null = false, .may_have_nan = false, .range = std::move(paths)}};
}

// Of files by rising sequence number, those above the data's, or with `or_equal` no lower.
std::span<const ContentFilePtr> NewerThan(const std::vector<ContentFilePtr>& files,
                                          const ContentFile& data, bool or_equal) {
  const int64_t number = data.sequence_number.value_or(0);
  const auto is_older = [&](const ContentFilePtr& file) {
    const int64_t own = file->sequence_number.value_or(0);
    return or_equal ? own < number : own <= number;
  };
  return {std::ranges::partition_point(files, is_older), files.end()};
}

const format::Type* FindType(const format::Field& field, int32_t field_id) {
  if (field.id == field_id) return field.type.get();
  for (const format::Field& child : field.type->fields) {
    if (const format::Type* type = FindType(child, field_id)) return type;
  }
  return nullptr;
}

// Null where no schema has the field.
const format::Type* KeyType(const task::ScanContext& context, int32_t field_id) {
  if (const format::Field* field = context.schema->Find(field_id)) return field->type.get();
  for (const format::Field& column : context.dropped_columns) {
    if (const format::Type* type = FindType(column, field_id)) return type;
  }
  return nullptr;
}

}  // namespace

int64_t FootprintOf(const ContentFile& file) {
  size_t bytes = sizeof(file) + file.path.size() + file.partition.size() * sizeof(format::Literal) +
                 file.split_offsets.size() * sizeof(int64_t) +
                 (file.referenced_data_file ? file.referenced_data_file->size() : 0);
  for (const format::ColumnMetrics& column : file.metrics) {
    bytes += sizeof(column) + (column.lower_bound ? column.lower_bound->size() : 0) +
             (column.upper_bound ? column.upper_bound->size() : 0);
  }
  return static_cast<int64_t>(bytes);
}

std::string PartitionKey(const ContentFile& file) {
  std::string key = std::to_string(file.spec_id) + ":";
  for (const format::Literal& value : file.partition) value.AppendKey(key);
  return key;
}

bool NamesItsDataFile(const ContentFile& deletes) {
  if (deletes.content != Content::kPositionDeletes) return false;
  const format::ColumnMetrics* paths = deletes.FindMetrics(format::kDeletePathColumnId);
  return deletes.referenced_data_file ||
         (paths != nullptr && paths->lower_bound && paths->lower_bound == paths->upper_bound);
}

Status CheckIsMatchable(const ContentFile& deletes) {
  if (deletes.content == Content::kEqualityDeletes) {
    if (!deletes.equality_ids.empty()) return Status::OK();
    return Status::Invalid(deletes.path, ": the equality delete file has no equality_ids");
  }
  if (!deletes.is_deletion_vector() || deletes.referenced_data_file) return Status::OK();
  return Status::Invalid(deletes.path, ": the deletion vector has no referenced_data_file");
}

Result<DeleteIndex> DeleteIndex::Make(std::vector<ContentFilePtr> deletes,
                                      task::ScanContextPtr context) {
  DeleteIndex index;
  index.context_ = std::move(context);
  std::set<int32_t> keys;
  for (const ContentFilePtr& file : deletes) {
    if (file->content != Content::kEqualityDeletes || !index.context_->prune) continue;
    keys.insert(file->equality_ids.begin(), file->equality_ids.end());
  }
  for (const int32_t id : WithTrustedMetrics({keys.begin(), keys.end()}, *index.context_)) {
    const format::Type* type = KeyType(*index.context_, id);
    if (type == nullptr) continue;
    index.key_ids_.push_back(id);
    index.key_types_.push_back(type);
  }
  std::ranges::stable_sort(deletes, {}, [](const auto& file) { return file->sequence_number; });
  for (const ContentFilePtr& file : deletes) ARROW_RETURN_NOT_OK(index.Add(file));
  for (auto& [key, group] : index.global_) index.bytes_ += group.Index();
  for (auto& [name, partition] : index.by_partition_) {
    index.bytes_ += partition.positions.Index();
    for (auto& [key, group] : partition.equalities) index.bytes_ += group.Index();
  }
  return index;
}

// Only those of the ids whose metrics can be used.
DeleteGroup::Keys DeleteIndex::KeysOf(const ContentFile& file,
                                      const std::vector<int32_t>& equality_ids) const {
  DeleteGroup::Keys keys;
  for (const int32_t id : equality_ids) {
    const auto found = std::ranges::lower_bound(key_ids_, id);
    if (found == key_ids_.end() || *found != id) continue;
    const format::Type& type = *key_types_[found - key_ids_.begin()];
    expr::Bounds bounds = expr::FileBounds(file, id, type);
    keys.push_back({bounds.may_have_null, bounds.may_have_nan, bounds.may_have_value,
                    HasAgreedOrder(type)
                        ? ValueRange::Recorded(std::move(bounds.lower), std::move(bounds.upper))
                        : ValueRange{}});
  }
  return keys;
}

Status DeleteIndex::Add(const ContentFilePtr& file) {
  ARROW_RETURN_NOT_OK(CheckIsMatchable(*file));
  if (file->content == Content::kEqualityDeletes) {
    EqualityGroups& groups = context_->specs.at(file->spec_id)->is_unpartitioned()
                                 ? global_
                                 : by_partition_[PartitionKey(*file)].equalities;
    groups[{file->spec_id, file->equality_ids}].Add(file, KeysOf(*file, file->equality_ids));
    return Status::OK();
  }
  const std::vector<Relocation>& relocations = context_->relocations;
  const std::optional<std::string>& referenced = file->referenced_data_file;
  const ValueRange places = referenced ? ValueRange{} : PlacesOf(*file, relocations);
  if (referenced || (!places.is_open() && places.low == places.high)) {
    std::string place = referenced ? io::PlaceOf(relocations, *referenced) : places.low.bytes();
    if (!referenced) bound_lengths_.insert(place.size());
    bytes_ +=
        static_cast<int64_t>(sizeof(decltype(by_place_)::value_type) + sizeof(file) + place.size());
    by_place_[std::move(place)].push_back(file);
  } else {
    by_partition_[PartitionKey(*file)].positions.Add(
        file, PathsAsKey(context_->prune ? WithLongerPaths(places) : ValueRange{}));
  }
  return Status::OK();
}

Result<task::DeleteList> DeleteIndex::Match(const ContentFile& data) const {
  const Partition* partition = nullptr;
  if (!by_partition_.empty()) {
    const auto found = by_partition_.find(PartitionKey(data));
    if (found != by_partition_.end()) partition = &found->second;
  }
  task::DeleteList matches;
  ARROW_RETURN_NOT_OK(MatchPositions(data, partition, matches));
  MatchEqualities(data, global_, matches);
  if (partition != nullptr) MatchEqualities(data, partition->equalities, matches);
  return matches;
}

Status DeleteIndex::MatchPositions(const ContentFile& data, const Partition* partition,
                                   task::DeleteList& matches) const {
  if (by_place_.empty() && (partition == nullptr || partition->positions.files().empty())) {
    return Status::OK();
  }
  const auto keyed_by = [&](const std::string& key) {
    const auto found = by_place_.find(key);
    return found == by_place_.end() ? std::span<const ContentFilePtr>()
                                    : NewerThan(found->second, data, /*or_equal=*/true);
  };
  const std::string place = io::PlaceOf(context_->relocations, data.path);
  const std::span<const ContentFilePtr> named = keyed_by(place);
  const bool has_vector = std::ranges::any_of(named, &ContentFile::is_deletion_vector);
  for (const ContentFilePtr& file : named) {
    if (has_vector && !file->is_deletion_vector()) continue;
    if (has_vector && !matches.empty()) {
      return Status::Invalid("the data file ", data.path, " has two live deletion vectors, in ",
                             matches.front()->path, " and ", file->path);
    }
    if (!SharePartition(*file, data)) {
      return Status::Invalid("the delete file ", file->path, " is for the data file ", data.path,
                             ", but is recorded under another partition or partition spec");
    }
    matches.push_back(SpelledAs(data, file));
  }
  if (has_vector) return Status::OK();

  for (const size_t length : bound_lengths_) {
    if (length >= place.size()) break;
    for (const ContentFilePtr& file : keyed_by(place.substr(0, length))) {
      if (!file->referenced_data_file && SharePartition(*file, data)) matches.push_back(file);
    }
  }
  if (partition == nullptr) return Status::OK();
  const size_t newer = NewerThan(partition->positions.files(), data, /*or_equal=*/true).size();
  if (newer == 0) return Status::OK();
  const auto text = format::Literal::Bytes(place);
  const bool is_text = place.find(kAboveAnyText) == std::string::npos;
  partition->positions.Match(newer, PathsAsKey(is_text ? ValueRange{text, text} : ValueRange{}),
                             matches);
  return Status::OK();
}

void DeleteIndex::MatchEqualities(const ContentFile& data, const EqualityGroups& groups,
                                  task::DeleteList& matches) const {
  for (const auto& [key, group] : groups) {
    const size_t newer = NewerThan(group.files(), data, /*or_equal=*/false).size();
    if (newer > 0) group.Match(newer, KeysOf(data, key.second), matches);
  }
}

}  // namespace calve::plan

#include "plan/delete_index.h"

#include <algorithm>
#include <optional>
#include <span>

#include "format/metadata_columns.h"
#include "plan/trusted_metrics.h"

namespace calve::plan {
namespace {

using expr::Bounds;
using format::Content;
using format::ContentFile;
using format::ContentFilePtr;

std::string PartitionKey(const ContentFile& file) {
  std::string key = std::to_string(file.spec_id) + ":";
  for (const format::Literal& value : file.partition) value.AppendKey(key);
  return key;
}

bool SharePartition(const ContentFile& a, const ContentFile& b) {
  return a.spec_id == b.spec_id && a.partition == b.partition;
}

// The data file's path, or where that comes from bounds, perhaps only its start.
std::optional<std::string_view> Target(const ContentFile& deletes) {
  if (deletes.content != Content::kPositionDeletes) return std::nullopt;
  if (deletes.referenced_data_file) return *deletes.referenced_data_file;
  const format::ColumnMetrics* paths = deletes.FindMetrics(format::kDeletePathColumnId);
  if (paths == nullptr || !paths->lower_bound || paths->lower_bound != paths->upper_bound) {
    return std::nullopt;
  }
  return *paths->lower_bound;
}

bool MayHoldPath(const ContentFile& deletes, std::string_view path) {
  const format::ColumnMetrics* paths = deletes.FindMetrics(format::kDeletePathColumnId);
  if (paths == nullptr || !paths->lower_bound || !paths->upper_bound) return true;
  const std::string& lower = *paths->lower_bound;
  const std::string& upper = *paths->upper_bound;
  // Not every writer rounds a cut upper bound up.
  return lower > upper || (path >= lower && path.substr(0, upper.size()) <= upper);
}

bool HasUsableLimits(const Bounds& bounds) {
  return !bounds.lower.is_null() && !bounds.upper.is_null() && !bounds.lower.is_nan() &&
         !bounds.upper.is_nan() && bounds.lower.Compare(bounds.upper) <= 0;
}

// Each side's limits are both usable or both null.
bool MayShareValue(const Bounds& a, const Bounds& b) {
  if ((a.may_have_null && b.may_have_null) || (a.may_have_nan && b.may_have_nan)) return true;
  if (!a.may_have_value || !b.may_have_value) return false;
  if (a.lower.is_null() || b.lower.is_null()) return true;
  return a.lower.Compare(b.upper) <= 0 && b.lower.Compare(a.upper) <= 0;
}

// Those whose sequence number is above the data's, or with `or_equal` no lower.
template <typename Entry>
std::span<const Entry> NewerThan(const std::vector<Entry>& entries, const ContentFile& data,
                                 bool or_equal) {
  const int64_t number = data.sequence_number.value_or(0);
  return {std::ranges::partition_point(entries,
                                       [&](const Entry& entry) {
                                         return or_equal ? entry.sequence_number < number
                                                         : entry.sequence_number <= number;
                                       }),
          entries.end()};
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

bool NamesItsDataFile(const ContentFile& deletes) { return Target(deletes).has_value(); }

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
  return index;
}

Bounds DeleteIndex::BoundsOfKey(const ContentFile& file, size_t key) const {
  Bounds bounds = expr::FileBounds(file, key_ids_[key], *key_types_[key]);
  // Writers disagree on the order of uuids.
  if (!HasUsableLimits(bounds) || key_types_[key]->id == format::TypeId::kUuid) {
    bounds.lower = bounds.upper = format::Literal();
  }
  return bounds;
}

Status DeleteIndex::Add(const ContentFilePtr& file) {
  ARROW_RETURN_NOT_OK(CheckIsMatchable(*file));
  Entry entry{file, file->sequence_number.value_or(0)};
  Entries* entries = &global_;
  if (file->content == Content::kEqualityDeletes) {
    for (const int32_t id : file->equality_ids) {
      const auto found = std::ranges::lower_bound(key_ids_, id);
      if (found == key_ids_.end() || *found != id) continue;
      const auto key = static_cast<size_t>(found - key_ids_.begin());
      entry.keys.push_back({key, BoundsOfKey(*file, key)});
    }
    if (!context_->specs.at(file->spec_id)->is_unpartitioned()) {
      entries = &by_partition_[PartitionKey(*file)].equalities;
    }
  } else if (const std::optional<std::string_view> target = Target(*file)) {
    if (!file->referenced_data_file) bound_lengths_.insert(target->size());
    entries = &by_path_[*target];
  } else {
    entries = &by_partition_[PartitionKey(*file)].positions;
  }
  bytes_ += static_cast<int64_t>(sizeof(Entry) + entry.keys.size() * sizeof(KeyBounds) +
                                 (entries->empty() ? sizeof(Partition) : 0));
  entries->push_back(std::move(entry));
  return Status::OK();
}

Result<std::vector<ContentFilePtr>> DeleteIndex::Match(const ContentFile& data) const {
  const Partition* partition = nullptr;
  if (!by_partition_.empty()) {
    const auto found = by_partition_.find(PartitionKey(data));
    if (found != by_partition_.end()) partition = &found->second;
  }
  std::vector<ContentFilePtr> matches;
  ARROW_RETURN_NOT_OK(MatchPositions(data, partition, matches));
  MatchEqualities(data, partition, matches);
  return matches;
}

Status DeleteIndex::MatchPositions(const ContentFile& data, const Partition* partition,
                                   std::vector<ContentFilePtr>& matches) const {
  const auto keyed_by = [&](std::string_view path) {
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? std::span<const Entry>()
                                   : NewerThan(found->second, data, true);
  };
  for (const Entry& entry : keyed_by(data.path)) matches.push_back(entry.file);
  const auto is_not_vector = [](const ContentFilePtr& file) { return !file->is_deletion_vector(); };
  const bool has_vector = !std::ranges::all_of(matches, is_not_vector);
  if (has_vector) std::erase_if(matches, is_not_vector);
  if (has_vector && matches.size() > 1) {
    return Status::Invalid("the data file ", data.path, " has two live deletion vectors, in ",
                           matches[0]->path, " and ", matches[1]->path);
  }
  for (const ContentFilePtr& file : matches) {
    if (SharePartition(*file, data)) continue;
    return Status::Invalid("the delete file ", file->path, " is for the data file ", data.path,
                           ", but is recorded under another partition or partition spec");
  }
  if (has_vector) return Status::OK();

  for (const size_t length : bound_lengths_) {
    if (length >= data.path.size()) break;
    for (const Entry& entry : keyed_by(std::string_view(data.path).substr(0, length))) {
      if (!entry.file->referenced_data_file && SharePartition(*entry.file, data)) {
        matches.push_back(entry.file);
      }
    }
  }
  if (partition == nullptr) return Status::OK();
  for (const Entry& entry : NewerThan(partition->positions, data, true)) {
    if (!context_->prune || MayHoldPath(*entry.file, data.path)) matches.push_back(entry.file);
  }
  return Status::OK();
}

void DeleteIndex::MatchEqualities(const ContentFile& data, const Partition* partition,
                                  std::vector<ContentFilePtr>& matches) const {
  std::vector<std::optional<Bounds>> data_bounds(key_ids_.size());
  const auto may_overlap = [&](const KeyBounds& deleted) {
    std::optional<Bounds>& stored = data_bounds[deleted.key];
    if (!stored) stored = BoundsOfKey(data, deleted.key);
    return MayShareValue(*stored, deleted.bounds);
  };
  const auto match = [&](const Entries& entries) {
    for (const Entry& entry : NewerThan(entries, data, false)) {
      if (std::ranges::all_of(entry.keys, may_overlap)) matches.push_back(entry.file);
    }
  };
  match(global_);
  if (partition != nullptr) match(partition->equalities);
}

}  // namespace calve::plan

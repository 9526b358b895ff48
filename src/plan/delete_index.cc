#include "plan/delete_index.h"

#include <algorithm>
#include <optional>
#include <span>

#include "expr/bounds.h"
#include "format/metadata_columns.h"
#include "plan/trusted_metrics.h"

namespace calve::plan {
namespace {

using expr::Bounds;
using format::Content;
using format::ContentFile;
using format::ContentFilePtr;

// A byte that UTF-8 never has.
constexpr char kAboveAnyText = '\xFF';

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

ValueRange PathRange(const ContentFile& deletes) {
  const format::ColumnMetrics* paths = deletes.FindMetrics(format::kDeletePathColumnId);
  if (paths == nullptr || !paths->lower_bound || !paths->upper_bound) return {};
  if (*paths->lower_bound > *paths->upper_bound) return {};
  // Not every writer rounds a cut upper bound up, so the range takes in all that start with it.
  return {format::Literal::Bytes(*paths->lower_bound),
          format::Literal::Bytes(*paths->upper_bound + kAboveAnyText)};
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

bool DeleteIndex::KeyBounds::MayShareValue(const KeyBounds& other) const {
  return (may_have_null && other.may_have_null) || (may_have_nan && other.may_have_nan) ||
         (may_have_value && other.may_have_value && range.Overlaps(other.range));
}

template <typename RangeFor, typename Visit>
void DeleteIndex::Group::ForEachCandidate(size_t newer, const RangeFor& range_for,
                                          const Visit& visit) const {
  std::optional<size_t> best;
  // Sorting what an index finds pays only where that is few.
  size_t fewest = newer / 4;
  for (size_t index = 0; index < indexes.size() && fewest > 0; ++index) {
    const size_t count = indexes[index].Count(range_for(index));
    if (count >= fewest) continue;
    best = index;
    fewest = count;
  }
  if (!best) {
    for (const Entry& entry : std::span(entries).last(newer)) visit(entry);
    return;
  }
  for (const size_t place : indexes[*best].Find(range_for(*best))) {
    if (place >= entries.size() - newer) visit(entries[place]);
  }
}

template <typename RangeOf>
void DeleteIndex::AddIndex(Group& group, const RangeOf& range_of) {
  constexpr size_t kFewEntries = 16;
  if (group.entries.size() <= kFewEntries) return;
  std::vector<ValueRange> ranges;
  ranges.reserve(group.entries.size());
  for (const Entry& entry : group.entries) ranges.push_back(range_of(entry));
  bytes_ += static_cast<int64_t>(ranges.size() * RangeIndex::kBytesPerRange);
  group.indexes.emplace_back(std::move(ranges));
}

void DeleteIndex::IndexKeys(Group& group) {
  for (size_t key = 0; key < key_ids_.size(); ++key) {
    AddIndex(group, [&](const Entry& entry) {
      const auto found = std::ranges::find(entry.keys, key, &KeyBounds::key);
      const bool in_range =
          found != entry.keys.end() && !found->may_have_null && !found->may_have_nan;
      return in_range ? found->range : ValueRange{};
    });
  }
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
  index.IndexKeys(index.global_);
  for (auto& [key, partition] : index.by_partition_) {
    index.IndexKeys(partition.equalities);
    index.AddIndex(partition.positions, [](const Entry& entry) { return entry.keys[0].range; });
  }
  return index;
}

DeleteIndex::KeyBounds DeleteIndex::BoundsOfKey(const ContentFile& file, size_t key) const {
  Bounds bounds = expr::FileBounds(file, key_ids_[key], *key_types_[key]);
  return {key, bounds.may_have_null, bounds.may_have_nan, bounds.may_have_value,
          HasAgreedOrder(*key_types_[key])
              ? ValueRange::Recorded(std::move(bounds.lower), std::move(bounds.upper))
              : ValueRange{}};
}

Status DeleteIndex::Add(const ContentFilePtr& file) {
  ARROW_RETURN_NOT_OK(CheckIsMatchable(*file));
  Entry entry{file, file->sequence_number.value_or(0)};
  Entries* entries = &global_.entries;
  if (file->content == Content::kEqualityDeletes) {
    for (const int32_t id : file->equality_ids) {
      const auto found = std::ranges::lower_bound(key_ids_, id);
      if (found == key_ids_.end() || *found != id) continue;
      const auto key = static_cast<size_t>(found - key_ids_.begin());
      entry.keys.push_back(BoundsOfKey(*file, key));
    }
    if (!context_->specs.at(file->spec_id)->is_unpartitioned()) {
      entries = &by_partition_[PartitionKey(*file)].equalities.entries;
    }
  } else if (const std::optional<std::string_view> target = Target(*file)) {
    if (!file->referenced_data_file) bound_lengths_.insert(target->size());
    entries = &by_path_[*target];
  } else {
    entry.keys.push_back({.range = context_->prune ? PathRange(*file) : ValueRange{}});
    entries = &by_partition_[PartitionKey(*file)].positions.entries;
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
  const auto text = format::Literal::Bytes(data.path);
  const bool is_text = data.path.find(kAboveAnyText) == std::string::npos;
  const ValueRange path = is_text ? ValueRange{text, text} : ValueRange{};
  partition->positions.ForEachCandidate(
      NewerThan(partition->positions.entries, data, true).size(),
      [&](size_t /*index*/) -> const ValueRange& { return path; },
      [&](const Entry& entry) {
        if (entry.keys[0].range.Overlaps(path)) matches.push_back(entry.file);
      });
  return Status::OK();
}

void DeleteIndex::MatchEqualities(const ContentFile& data, const Partition* partition,
                                  std::vector<ContentFilePtr>& matches) const {
  std::vector<std::optional<KeyBounds>> data_bounds(key_ids_.size());
  const auto bounds_of = [&](size_t key) -> const KeyBounds& {
    std::optional<KeyBounds>& stored = data_bounds[key];
    if (!stored) stored = BoundsOfKey(data, key);
    return *stored;
  };
  const auto may_overlap = [&](const KeyBounds& deleted) {
    return deleted.MayShareValue(bounds_of(deleted.key));
  };
  const auto match = [&](const Group& group) {
    group.ForEachCandidate(
        NewerThan(group.entries, data, false).size(),
        [&](size_t key) -> const ValueRange& { return bounds_of(key).range; },
        [&](const Entry& entry) {
          if (std::ranges::all_of(entry.keys, may_overlap)) matches.push_back(entry.file);
        });
  };
  match(global_);
  if (partition != nullptr) match(partition->equalities);
}

}  // namespace calve::plan

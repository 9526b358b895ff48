#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "format/literal_text.h"
#include "format/spec_json.h"

namespace calve::format {
namespace {

// In the order of Content.
constexpr std::array<std::string_view, 3> kContents = {"data", "position-deletes",
                                                       "equality-deletes"};

template <typename Value>
struct Metric {
  std::string_view key;
  std::optional<Value> ColumnMetrics::* member;
  uint8_t bit;
};

constexpr std::array<Metric<int64_t>, 4> kCounts = {{
    {"column-sizes", &ColumnMetrics::size, 1},
    {"value-counts", &ColumnMetrics::value_count, 2},
    {"null-value-counts", &ColumnMetrics::null_count, 4},
    {"nan-value-counts", &ColumnMetrics::nan_count, 8},
}};
constexpr std::array<Metric<std::string>, 2> kBounds = {{
    {"lower-bounds", &ColumnMetrics::lower_bound, 16},
    {"upper-bounds", &ColumnMetrics::upper_bound, 32},
}};

template <typename Enum, size_t kCount>
Status ReadWord(Json json, std::string_view key, const std::array<std::string_view, kCount>& words,
                Enum& out) {
  std::string_view text;
  ARROW_RETURN_NOT_OK(json.Read(key, text));
  std::string word = AsciiLower(text);
  std::ranges::replace(word, '_', '-');
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    return json.Get(key)->Error(
        fmt::format("'{:.80}' is none of {}", text, fmt::join(words, ", ")));
  }
  out = static_cast<Enum>(found - words.begin());
  return Status::OK();
}

// A negative count is how some writers say that they do not know.
Status ReadValue(Json json, std::optional<int64_t>& out) {
  ARROW_ASSIGN_OR_RAISE(const int64_t count, json.AsInt64());
  if (count >= 0) out = count;
  return Status::OK();
}

Status ReadValue(Json json, std::optional<std::string>& out) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view text, json.AsString());
  out = ParseHex(text);
  return out ? Status::OK() : json.Error("expected pairs of hexadecimal digits");
}

void WriteValue(JsonWriter& out, int64_t value) { out.Int(value); }
void WriteValue(JsonWriter& out, const std::string& bytes) { out.String(FormatHex(bytes)); }

template <typename Value>
Status ReadMetric(Json file, const Metric<Value>& metric, std::map<int32_t, ColumnMetrics>& columns,
                  uint8_t& given) {
  const std::optional<Json> json = file.Find(metric.key);
  if (!json) return Status::OK();
  given |= metric.bit;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> keys, json->GetArray("keys"));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> values, json->GetArray("values"));
  if (keys.size() != values.size()) return json->Error("keys and values differ in number");
  for (size_t i = 0; i < keys.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const int32_t id, keys[i].AsId());
    ColumnMetrics& column = columns[id];
    column.field_id = id;
    if (column.*metric.member) return keys[i].Error(fmt::format("field id {} is repeated", id));
    if (!values[i].is_null()) ARROW_RETURN_NOT_OK(ReadValue(values[i], column.*metric.member));
  }
  return Status::OK();
}

template <typename Value>
void WriteMetric(JsonWriter& out, const ContentFile& file, const Metric<Value>& metric) {
  std::vector<int32_t> ids;
  for (const ColumnMetrics& column : file.metrics) {
    if (column.*metric.member) ids.push_back(column.field_id);
  }
  if (ids.empty() && (file.metric_maps_given & metric.bit) == 0) return;
  out.Key(metric.key).BeginObject().Key("keys").Ints(ids).Key("values").BeginArray();
  for (const ColumnMetrics& column : file.metrics) {
    if (const auto& value = column.*metric.member) WriteValue(out, *value);
  }
  out.EndArray().EndObject();
}

Status ReadMetrics(Json json, BoundsInJson bounds, ContentFile& file) {
  std::map<int32_t, ColumnMetrics> columns;
  for (const auto& metric : kCounts)
    ARROW_RETURN_NOT_OK(ReadMetric(json, metric, columns, file.metric_maps_given));
  if (bounds == BoundsInJson::kHex) {
    for (const auto& metric : kBounds)
      ARROW_RETURN_NOT_OK(ReadMetric(json, metric, columns, file.metric_maps_given));
  }
  for (auto& [id, column] : columns) file.metrics.push_back(std::move(column));
  return Status::OK();
}

Status ReadPartition(Json json, const SpecsById& specs, ContentFile& file) {
  ARROW_ASSIGN_OR_RAISE(file.spec_id, json.GetId("spec-id"));
  const auto spec = specs.find(file.spec_id);
  if (spec == specs.end()) {
    return json.Get("spec-id")->Error(fmt::format("partition spec {} is not given", file.spec_id));
  }
  const std::optional<Json> given = json.Find("partition");
  const bool absent = !given || (given->is_array() && given->AsArray()->empty());
  if (absent && spec->second->is_unpartitioned()) {
    file.partition.resize(spec->second->fields.size());
    return Status::OK();
  }
  // Java lets it be missing, but a column that the file lacks would then read as null.
  ARROW_ASSIGN_OR_RAISE(const Json partition, json.Get("partition"));
  return PartitionFromJson(partition, *spec->second).Value(&file.partition);
}

Status ReadDeleteMembers(Json json, ContentFile& file) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> ids, json.FindArray("equality-ids"));
  for (const Json id : ids) {
    ARROW_ASSIGN_OR_RAISE(file.equality_ids.emplace_back(), id.AsId());
  }
  ARROW_RETURN_NOT_OK(json.ReadOptional("referenced-data-file", file.referenced_data_file));
  ARROW_RETURN_NOT_OK(json.ReadOptional("content-offset", file.content_offset));
  return json.ReadOptional("content-size-in-bytes", file.content_size);
}

}  // namespace

Result<ContentFile> ContentFileFromJson(Json json, const SpecsById& specs, BoundsInJson bounds) {
  ContentFile file;
  ARROW_RETURN_NOT_OK(ReadPartition(json, specs, file));
  ARROW_RETURN_NOT_OK(ReadWord(json, "content", kContents, file.content));
  ARROW_RETURN_NOT_OK(json.Read("file-path", file.path));
  ARROW_RETURN_NOT_OK(ReadWord(json, "file-format", kFormatNames, file.format));
  ARROW_RETURN_NOT_OK(json.Read("file-size-in-bytes", file.file_size));
  if (file.file_size < 0) return json.Get("file-size-in-bytes")->Error("a size cannot be negative");
  ARROW_RETURN_NOT_OK(json.Read("record-count", file.record_count));
  ARROW_RETURN_NOT_OK(ReadMetrics(json, bounds, file));
  if (const auto key = json.Find("key-metadata"))
    ARROW_RETURN_NOT_OK(ReadValue(*key, file.key_metadata));
  ARROW_RETURN_NOT_OK(json.ReadOptional("split-offsets", file.split_offsets));
  ARROW_RETURN_NOT_OK(json.ReadOptional("sort-order-id", file.sort_order_id));
  ARROW_RETURN_NOT_OK(file.content == Content::kData
                          ? json.ReadOptional("first-row-id", file.first_row_id)
                          : ReadDeleteMembers(json, file));
  return file;
}

void WriteContentFileMembers(JsonWriter& out, const ContentFile& file, const PartitionSpec& spec) {
  out.Key("spec-id").Int(file.spec_id);
  out.Key("content").String(kContents[static_cast<size_t>(file.content)]);
  out.Key("file-path").String(file.path);
  out.Key("file-format").String(kFormatNames[static_cast<size_t>(file.format)]);
  WritePartition(out.Key("partition"), file.partition, spec);
  out.Key("file-size-in-bytes").Int(file.file_size).Key("record-count").Int(file.record_count);
  for (const auto& metric : kCounts) WriteMetric(out, file, metric);
  for (const auto& metric : kBounds) WriteMetric(out, file, metric);
  if (file.key_metadata) WriteValue(out.Key("key-metadata"), *file.key_metadata);
  out.OptionalInts("split-offsets", file.split_offsets)
      .OptionalInts("equality-ids", file.equality_ids);
  out.OptionalInt("sort-order-id", file.sort_order_id)
      .OptionalInt("first-row-id", file.first_row_id);
  if (file.referenced_data_file) out.Key("referenced-data-file").String(*file.referenced_data_file);
  out.OptionalInt("content-offset", file.content_offset);
  out.OptionalInt("content-size-in-bytes", file.content_size);
}

}  // namespace calve::format

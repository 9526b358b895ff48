#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "task/task_json.h"

// Limits are hex, like a file's bounds, since one that was cut short need not be valid text.
namespace calve::task {
namespace {

using format::Literal;

template <typename Value, typename WriteValue>
void WriteEstimate(JsonWriter& out, std::string_view key, const Estimate<Value>& estimate,
                   const WriteValue& write) {
  if (estimate.precision == Precision::kAbsent) return;
  out.Key(key).BeginObject().Key("value");
  write(estimate.value);
  out.Key("exact").Bool(estimate.precision == Precision::kExact).EndObject();
}

template <typename Value, typename ReadValue>
Status ReadEstimate(Json parent, std::string_view key, Estimate<Value>& estimate,
                    const ReadValue& read) {
  const std::optional<Json> json = parent.Find(key);
  if (!json) return Status::OK();
  bool exact = false;
  ARROW_RETURN_NOT_OK(json->Read("exact", exact));
  estimate.precision = exact ? Precision::kExact : Precision::kInexact;
  ARROW_ASSIGN_OR_RAISE(const Json value, json->Get("value"));
  return read(value).Value(&estimate.value);
}

Result<int64_t> ReadCount(Json json) { return json.AsInt64(); }

Result<ColumnStatistics> ColumnFromJson(Json json, const format::Schema& schema) {
  ColumnStatistics column;
  ARROW_ASSIGN_OR_RAISE(column.field_id, json.GetId("field-id"));
  const format::Field* field = schema.Find(column.field_id);
  if (field == nullptr) return json.Get("field-id")->Error("the schema has no such field");
  const auto read_limit = [&](Json value) -> Result<Literal> {
    ARROW_ASSIGN_OR_RAISE(const std::string_view hex, value.AsString());
    const std::optional<std::string> bytes = format::ParseHex(hex);
    std::optional<Literal> limit =
        bytes ? format::LiteralFromBinary(*field->type, *bytes) : std::nullopt;
    if (!limit)
      return value.Error("not the binary form of a value of type " + field->type->ToString());
    return *std::move(limit);
  };
  ARROW_RETURN_NOT_OK(ReadEstimate(json, "nulls", column.null_count, ReadCount));
  ARROW_RETURN_NOT_OK(ReadEstimate(json, "min", column.min, read_limit));
  ARROW_RETURN_NOT_OK(ReadEstimate(json, "max", column.max, read_limit));
  return column;
}

}  // namespace

void WriteStatistics(JsonWriter& out, const Statistics& statistics, const format::Schema& schema) {
  const auto write_count = [&](int64_t count) { out.Int(count); };
  WriteEstimate(out.BeginObject(), "rows", statistics.rows, write_count);
  WriteEstimate(out, "bytes", statistics.bytes, write_count);
  out.Key("columns").BeginArray();
  for (const ColumnStatistics& column : statistics.columns) {
    const auto write_limit = [&](const Literal& limit) {
      out.String(
          format::FormatHex(format::LiteralToBinary(*schema.Find(column.field_id)->type, limit)));
    };
    out.BeginObject().Key("field-id").Int(column.field_id);
    WriteEstimate(out, "nulls", column.null_count, write_count);
    WriteEstimate(out, "min", column.min, write_limit);
    WriteEstimate(out, "max", column.max, write_limit);
    out.EndObject();
  }
  out.EndArray().EndObject();
}

Result<Statistics> StatisticsFromJson(Json json, const format::Schema& schema) {
  Statistics statistics;
  ARROW_RETURN_NOT_OK(ReadEstimate(json, "rows", statistics.rows, ReadCount));
  ARROW_RETURN_NOT_OK(ReadEstimate(json, "bytes", statistics.bytes, ReadCount));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> columns, json.FindArray("columns"));
  for (const Json column : columns) {
    ARROW_ASSIGN_OR_RAISE(statistics.columns.emplace_back(), ColumnFromJson(column, schema));
  }
  return statistics;
}

}  // namespace calve::task

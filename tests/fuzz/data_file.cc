#include <arrow/array/array_base.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "format/literal_text.h"
#include "format/metadata_columns.h"
#include "format/spec_json.h"
#include "harness.h"
#include "support/predicates.h"
#include "targets.h"

namespace calve::fuzz {
namespace {

// Its last column is `_pos`.
Result<task::ScanTask> TaskOver(Json head, format::FileFormat format, int64_t size) {
  auto context = std::make_shared<task::ScanContext>();
  ARROW_ASSIGN_OR_RAISE(const Json schema, head.Get("schema"));
  ARROW_ASSIGN_OR_RAISE(context->schema, format::SchemaFromJson(schema));
  context->specs[0] = std::make_shared<format::PartitionSpec>();
  ARROW_ASSIGN_OR_RAISE(context->readable_schema,
                        format::WithMetadataColumns(*context->schema, context->specs));
  for (const format::Field& field : context->schema->fields()) {
    if (format::IsMetadataColumn(field.id)) return Status::Invalid("a column's id is reserved");
    context->projection.push_back(field.id);
  }
  context->projection.push_back(format::kPosColumnId);
  context->missing_field_ids = task::MissingFieldIds::kByName;
  context->trust_record_counts = false;
  ARROW_RETURN_NOT_OK(head.ReadOptional("prune", context->prune));
  format::ContentFile file{.path = "file", .format = format, .file_size = size};
  std::string_view key;
  ARROW_RETURN_NOT_OK(head.ReadOptional("key", key));
  file.key_metadata = format::ParseHex(key);
  return task::ScanTask{
      std::move(context), std::make_shared<format::ContentFile>(file), {}, 0, size, expr::True()};
}

int64_t PositionAt(const arrow::RecordBatch& batch, int64_t row) {
  return batch.column_data().back()->GetValues<int64_t>(1)[row];
}

void RequireRowIn(const arrow::RecordBatchVector& all, const arrow::RecordBatch& part,
                  int64_t row) {
  int64_t place = PositionAt(part, row);
  for (const auto& batch : all) {
    if (place >= batch->num_rows()) {
      place -= batch->num_rows();
      continue;
    }
    const auto options = arrow::EqualOptions().nans_equal(true);
    for (int i = 0; i < part.num_columns(); ++i) {
      Require(
          arrow::ArrayRangeEquals(*part.column(i), *batch->column(i), row, row + 1, place, options),
          "a row is the same whichever others are read");
    }
    return;
  }
  Require(false, "a filter adds no row");
}

}  // namespace

Status CheckDataFile(Json head, format::FileFormat format, std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(task::ScanTask task, TaskOver(head, format, std::ssize(file)));
  std::string_view filter;
  ReadOptions options;
  ARROW_RETURN_NOT_OK(head.Read("filter", filter));
  ARROW_RETURN_NOT_OK(head.ReadOptional("batch", options.batch_size));
  ARROW_RETURN_NOT_OK(head.ReadOptional("compact", options.compact_arrays));
  options.batch_size = std::clamp<int64_t>(options.batch_size, 1, 1000);

  const Result<arrow::RecordBatchVector> all = ReadRows(task, file, {.batch_size = 1000});
  // A filter may pass over any number of rows, and only a whole read shows that they are few.
  if (all.status().IsCancelled()) return all.status();
  ARROW_ASSIGN_OR_RAISE(task.residual, test::ParseFilter(filter, *task.context->readable_schema));
  ARROW_ASSIGN_OR_RAISE(const arrow::RecordBatchVector kept, ReadRows(task, file, options));
  if (!all.ok() || task.context->prune || options.compact_arrays) return all.status();
  for (const auto& batch : kept) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) RequireRowIn(*all, *batch, row);
  }
  return Status::OK();
}

Status Parquet(std::string_view input) {
  ARROW_ASSIGN_OR_RAISE(const Case given, Case::Parse(input));
  return CheckDataFile(given.head.root(), format::FileFormat::kParquet, given.file);
}

// The head has the file's "key" metadata, in hex.
Status Encrypted(std::string_view input) {
  ARROW_ASSIGN_OR_RAISE(const Case given, Case::Parse(input));
  const Json head = given.head.root();
  const bool is_avro = head.Has("avro");
  return CheckDataFile(head, is_avro ? format::FileFormat::kAvro : format::FileFormat::kParquet,
                       given.file);
}

}  // namespace calve::fuzz

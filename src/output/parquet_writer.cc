#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/json.h"
#include "output/extension_name.h"
#include "output/writers.h"

namespace calve::output {
namespace {

using parquet::LogicalType;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;

using LogicalTypesById = std::map<std::string, std::shared_ptr<const LogicalType>>;

// In the order of Parquet's numbers for them, from 1.
constexpr auto kEdgeAlgorithms =
    std::to_array<std::string_view>({"spherical", "vincenty", "thomas", "andoyer", "karney"});

Result<std::string_view> StringOr(const Json& object, std::string_view key,
                                  std::string_view otherwise) {
  const auto member = object.Find(key);
  return member ? member->AsString() : otherwise;
}

Result<std::shared_ptr<const LogicalType>> GeoType(const arrow::KeyValueMetadata& metadata) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, metadata.Get("ARROW:extension:metadata"));
  ARROW_ASSIGN_OR_RAISE(const auto document, JsonDocument::Parse(text));
  ARROW_ASSIGN_OR_RAISE(std::string_view crs, StringOr(document.root(), "crs", "srid:0"));
  ARROW_ASSIGN_OR_RAISE(const auto edges, StringOr(document.root(), "edges", "planar"));
  if (crs == "OGC:CRS84") crs = "";
  if (edges == "planar") return LogicalType::Geometry(std::string(crs));
  const auto* found = std::ranges::find(kEdgeAlgorithms, edges);
  if (found == kEdgeAlgorithms.end()) return Status::NotImplemented("edges ", edges);
  const auto number = found - kEdgeAlgorithms.begin() + 1;
  return LogicalType::Geography(std::string(crs),
                                static_cast<LogicalType::EdgeInterpolationAlgorithm>(number));
}

void Collect(const arrow::FieldVector& fields, LogicalTypesById& types) {
  for (const auto& field : fields) {
    Collect(field->type()->fields(), types);
    if (!field->HasMetadata()) continue;
    const std::string id = field->metadata()->Get("PARQUET:field_id").ValueOr("");
    const std::string extension = ExtensionName(*field);
    if (extension == kVariantExtension && field->type()->id() == arrow::Type::STRUCT) {
      types[id] = LogicalType::Variant();
    } else if (extension == kWkbExtension && field->type()->id() == arrow::Type::BINARY) {
      // What Parquet has no words for stays plain bytes, which the stored Arrow schema describes.
      if (auto type = GeoType(*field->metadata()); type.ok()) types[id] = *std::move(type);
    }
  }
}

NodePtr Annotate(const NodePtr& node, const LogicalTypesById& types) {
  const auto found = types.find(std::to_string(node->field_id()));
  if (node->is_primitive()) {
    if (found == types.end()) return node;
    return PrimitiveNode::Make(node->name(), node->repetition(), found->second,
                               parquet::Type::BYTE_ARRAY, -1, node->field_id());
  }
  const auto& group = static_cast<const GroupNode&>(*node);
  parquet::schema::NodeVector children;
  children.reserve(group.field_count());
  for (int i = 0; i < group.field_count(); ++i) children.push_back(Annotate(group.field(i), types));
  auto type = found == types.end() ? node->logical_type() : found->second;
  return GroupNode::Make(node->name(), node->repetition(), children,
                         type->is_none() ? nullptr : std::move(type), node->field_id());
}

// Arrow's conversion, plus the logical types of variant and geo fields that have a field id.
// Without those, other engines would read them as a struct and as bytes. May throw.
Result<std::shared_ptr<GroupNode>> ParquetSchema(
    const arrow::Schema& schema, const parquet::WriterProperties& properties,
    const parquet::ArrowWriterProperties& arrow_properties) {
  std::shared_ptr<parquet::SchemaDescriptor> plain;
  ARROW_RETURN_NOT_OK(
      parquet::arrow::ToParquetSchema(&schema, properties, arrow_properties, &plain));
  LogicalTypesById types;
  Collect(schema.fields(), types);
  return std::static_pointer_cast<GroupNode>(Annotate(plain->schema_root(), types));
}

// A row group is held, encoded, until it ends; it ends once this much Arrow data has gone in.
constexpr int64_t kRowGroupBytes = int64_t{64} << 20U;

class ParquetWriter final : public BatchWriter {
 public:
  explicit ParquetWriter(std::unique_ptr<parquet::arrow::FileWriter> writer)
      : writer_(std::move(writer)) {}

  Status Write(const arrow::RecordBatch& batch) override {
    if (batch.num_rows() == 0) return Status::OK();
    if (group_bytes_ >= kRowGroupBytes) {
      ARROW_RETURN_NOT_OK(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    // The exact size, which counts only its part of a sliced buffer, is not known for every type.
    const auto exact = arrow::util::ReferencedBufferSize(batch);
    group_bytes_ += exact.ok() ? *exact : arrow::util::TotalBufferSize(batch);
    return writer_->WriteRecordBatch(batch);
  }

  Status Finish() override { return writer_->Close(); }

 private:
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

}  // namespace

MadeWriter MakeParquetWriter(const Target& target, arrow::Compression::type codec) {
  if (target.schema->num_fields() == 0) {
    return Status::Invalid("Parquet cannot hold rows that have no columns");
  }
  auto properties = parquet::WriterProperties::Builder()
                        .compression(codec)
                        ->enable_store_decimal_as_integer()
                        ->enable_page_checksum()
                        ->build();
  const auto arrow_properties = parquet::default_arrow_writer_properties();
  ARROW_ASSIGN_OR_RAISE(auto root, ParquetSchema(*target.schema, *properties, *arrow_properties));
  // Arrow's readers restore the exact types from this.
  ARROW_ASSIGN_OR_RAISE(const auto stored, arrow::ipc::SerializeSchema(*target.schema));
  auto metadata =
      arrow::key_value_metadata({"ARROW:schema"}, {arrow::util::base64_encode(stored->ToString())});
  auto file = parquet::ParquetFileWriter::Open(target.stream, std::move(root),
                                               std::move(properties), std::move(metadata));
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  ARROW_RETURN_NOT_OK(parquet::arrow::FileWriter::Make(
      arrow::default_memory_pool(), std::move(file), target.schema, arrow_properties, &writer));
  return std::make_unique<ParquetWriter>(std::move(writer));
}

}  // namespace calve::output

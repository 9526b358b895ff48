#include "output/parquet_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/json.h"
#include "output/extension_name.h"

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

Result<std::shared_ptr<const LogicalType>> GeoType(const arrow::KeyValueMetadata& metadata) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, metadata.Get("ARROW:extension:metadata"));
  ARROW_ASSIGN_OR_RAISE(const auto document, JsonDocument::Parse(text));
  std::string_view crs = "srid:0";
  std::string_view edges = "planar";
  ARROW_RETURN_NOT_OK(document.root().ReadOptional("crs", crs));
  ARROW_RETURN_NOT_OK(document.root().ReadOptional("edges", edges));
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

}  // namespace

Result<std::shared_ptr<GroupNode>> ParquetSchema(const arrow::Schema& schema,
                                                 const parquet::WriterProperties& properties) {
  std::shared_ptr<parquet::SchemaDescriptor> plain;
  ARROW_RETURN_NOT_OK(parquet::arrow::ToParquetSchema(&schema, properties, &plain));
  LogicalTypesById types;
  Collect(schema.fields(), types);
  return std::static_pointer_cast<GroupNode>(Annotate(plain->schema_root(), types));
}

}  // namespace calve::output

#include "read/parquet/file_schema.h"

#include <parquet/schema.h>

namespace calve::read::parquet_format {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::Node;
using Shape = FileColumn::Shape;

const GroupNode& AsGroup(const Node& node) { return static_cast<const GroupNode&>(node); }

// The one repeated child that a LIST or MAP group must have.
const Node* RepeatedChild(const GroupNode& group) {
  return group.field_count() == 1 && group.field(0)->is_repeated() ? group.field(0).get() : nullptr;
}

bool IsMap(const GroupNode& group) {
  const Node* entries = RepeatedChild(group);
  return (group.logical_type()->is_map() ||
          group.converted_type() == parquet::ConvertedType::MAP_KEY_VALUE) &&
         entries && entries->is_group() &&
         (AsGroup(*entries).field_count() == 1 || AsGroup(*entries).field_count() == 2);
}

// Parquet's rules for lists written before the three-level form was settled.
bool RepeatedIsElement(const Node& list, const Node& repeated) {
  return !repeated.is_group() || AsGroup(repeated).field_count() != 1 ||
         AsGroup(repeated).field(0)->is_repeated() || repeated.name() == "array" ||
         repeated.name() == list.name() + "_tuple";
}

NodeLevels InsideRepeated(const NodeLevels& list) {
  const auto element = static_cast<uint8_t>(list.definition + 1);
  return {static_cast<uint8_t>(list.repetition + 1), element, element, element};
}

}  // namespace

class FileSchema::Builder {
 public:
  explicit Builder(std::vector<NodeLevels>& nodes) : nodes_(nodes) {}

  // `as_element` says that the list above has already accounted for this node's repetition.
  Result<FileColumn> Convert(const Node& node, NodeLevels levels, bool as_element, int depth) {
    if (levels.definition > FileSchema::kMaxDepth || depth > FileSchema::kMaxDepth) {
      return Status::Invalid("the file's schema is nested more than ", FileSchema::kMaxDepth,
                             " deep");
    }
    levels.parent_definition = levels.definition;
    if (node.is_optional()) ++levels.definition;
    FileColumn column{node.name()};
    if (node.field_id() >= 0) column.id = node.field_id();
    const int first_leaf = next_leaf_;
    const auto add = [&](const Node& child, const NodeLevels& above, bool is_element) -> Status {
      ARROW_ASSIGN_OR_RAISE(FileColumn converted, Convert(child, above, is_element, depth + 1));
      column.children.push_back(std::move(converted));
      return Status::OK();
    };

    const Node* repeated = node.is_group() ? RepeatedChild(AsGroup(node)) : nullptr;
    if (node.is_repeated() && !as_element) {
      column.shape = Shape::kList;
      ARROW_RETURN_NOT_OK(add(node, InsideRepeated(levels), true));
    } else if (!node.is_group()) {
      ++next_leaf_;
    } else if (repeated && IsMap(AsGroup(node))) {
      column.shape = Shape::kMap;
      for (int i = 0; i < AsGroup(*repeated).field_count(); ++i) {
        ARROW_RETURN_NOT_OK(add(*AsGroup(*repeated).field(i), InsideRepeated(levels), false));
      }
    } else if (repeated && node.logical_type()->is_list()) {
      column.shape = Shape::kList;
      const bool is_element = RepeatedIsElement(node, *repeated);
      ARROW_RETURN_NOT_OK(add(is_element ? *repeated : *AsGroup(*repeated).field(0),
                              InsideRepeated(levels), is_element));
    } else {
      column.shape = Shape::kStruct;
      for (int i = 0; i < AsGroup(node).field_count(); ++i) {
        ARROW_RETURN_NOT_OK(add(*AsGroup(node).field(i), levels, false));
      }
    }
    levels.first_leaf = next_leaf_ > first_leaf ? first_leaf : -1;
    column.handle = static_cast<int32_t>(nodes_.size());
    nodes_.push_back(levels);
    return column;
  }

 private:
  std::vector<NodeLevels>& nodes_;
  int next_leaf_ = 0;
};

Result<FileSchema> FileSchema::Make(const parquet::SchemaDescriptor& descriptor) {
  FileSchema schema;
  schema.descriptor_ = &descriptor;
  schema.root_.shape = Shape::kStruct;
  Builder builder(schema.nodes_);
  const GroupNode& root = *descriptor.group_node();
  schema.root_.children.reserve(root.field_count());
  for (int i = 0; i < root.field_count(); ++i) {
    ARROW_ASSIGN_OR_RAISE(FileColumn column, builder.Convert(*root.field(i), {}, false, 0));
    schema.root_.children.push_back(std::move(column));
  }
  return schema;
}

const parquet::ColumnDescriptor& FileSchema::leaf(int index) const {
  return *descriptor_->Column(index);
}

}  // namespace calve::read::parquet_format

#include "read/parquet/column_layout.h"

#include <parquet/schema.h>

#include <algorithm>

#include "read/columns/arrow_types.h"
#include "read/parquet/shredded_variant.h"

namespace calve::read::parquet_format {
namespace {

using format::TypeId;

bool IsShredded(const FileSchema& schema, const ColumnPlan& variant) {
  const FileColumn* value = variant.children[1].source;
  return !value || variant.source->Child("typed_value") ||
         schema.levels(*value).definition != schema.levels(*value).parent_definition;
}

Result<ColumnLayout::Node> MakeNode(const FileSchema& schema, const ColumnPlan& plan,
                                    std::vector<ColumnLayout::Leaf>& leaves) {
  ColumnLayout::Node node{ColumnLayout::Node::Kind::kConstant, plan.type, StorageType(*plan.type),
                          plan.required, plan.constant};
  if (!plan.source) return node;
  node.levels = schema.levels(*plan.source);
  node.leaf = leaves.size();
  if (node.levels.first_leaf < 0) return plan.Mismatch("a group with no columns");

  if (plan.source->shape == FileColumn::Shape::kLeaf) {
    const parquet::ColumnDescriptor& leaf = schema.leaf(node.levels.first_leaf);
    // A column that was of the unknown type holds only nulls, whatever it has become.
    if (leaf.logical_type()->is_null()) return node;
    std::optional<Conversion> conversion = FindConversion(leaf, *plan.type);
    if (!conversion) return plan.Mismatch(DescribeType(leaf));
    node.kind = ColumnLayout::Node::Kind::kLeaf;
    if (const auto narrow = FindNarrowDecimal(leaf, *plan.type); narrow && plan.may_be_compact) {
      conversion = narrow;
      node.storage = (narrow->output_width == 4 ? arrow::decimal32 : arrow::decimal64)(
          plan.type->precision, plan.type->scale);
    }
    const bool is_text = plan.type->id == TypeId::kString || plan.type->id == TypeId::kBinary;
    const KeepsIndices least =
        plan.may_be_compact && is_text ? KeepsIndices::kIfFewEntries : KeepsIndices::kNever;
    leaves.push_back({node.levels.first_leaf, conversion, std::max(plan.keeps_indices, least)});
    return node;
  }

  if (plan.type->id == TypeId::kVariant && IsShredded(schema, plan)) {
    ARROW_ASSIGN_OR_RAISE(const ShreddedPlan shredded, PlanShreddedVariant(schema, plan));
    ARROW_ASSIGN_OR_RAISE(ColumnLayout::Node group, MakeNode(schema, shredded.group, leaves));
    node.kind = ColumnLayout::Node::Kind::kShreddedVariant;
    node.children.push_back(std::move(group));
    node.shredding = shredded.shredding;
    return node;
  }

  const bool is_struct = plan.source->shape == FileColumn::Shape::kStruct;
  node.kind = is_struct ? ColumnLayout::Node::Kind::kStruct : ColumnLayout::Node::Kind::kRepeated;
  for (const ColumnPlan& child : plan.children) {
    ARROW_ASSIGN_OR_RAISE(ColumnLayout::Node child_node, MakeNode(schema, child, leaves));
    node.children.push_back(std::move(child_node));
  }
  // None of the wanted fields is in the file, but the parent's own nulls and lengths still are.
  if (leaves.size() == node.leaf) leaves.push_back({node.levels.first_leaf, std::nullopt});
  return node;
}

}  // namespace

Result<ColumnLayout> ColumnLayout::Make(const FileSchema& schema, const ColumnPlan& plan) {
  ColumnLayout layout{plan.name};
  ARROW_ASSIGN_OR_RAISE(layout.root, MakeNode(schema, plan, layout.leaves));
  return layout;
}

}  // namespace calve::read::parquet_format

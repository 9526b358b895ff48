#include <parquet/schema.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "read/parquet/conversion.h"
#include "read/parquet/shredded_variant.h"

namespace calve::read::parquet_format {
namespace {

using format::TypeId;
using format::VariantType;
using Shape = FileColumn::Shape;

// What a typed leaf is in a variant, and the type that it is decoded as meanwhile.
using LeafType = std::pair<VariantType, TypeId>;

LeafType TimestampType(const parquet::TimestampLogicalType& stamp) {
  const bool zoned = stamp.is_adjusted_to_utc();
  if (stamp.time_unit() == parquet::LogicalType::TimeUnit::NANOS) {
    return {zoned ? VariantType::kTimestampTzNs : VariantType::kTimestampNs, TypeId::kTimestampNs};
  }
  return {zoned ? VariantType::kTimestampTz : VariantType::kTimestamp, TypeId::kTimestamp};
}

std::optional<LeafType> FindLeafType(const parquet::ColumnDescriptor& leaf) {
  const parquet::LogicalType& logical = *leaf.logical_type();
  const parquet::Type::type physical = leaf.physical_type();
  if (logical.is_decimal()) {
    return LeafType{physical == parquet::Type::INT32   ? VariantType::kDecimal4
                    : physical == parquet::Type::INT64 ? VariantType::kDecimal8
                                                       : VariantType::kDecimal16,
                    TypeId::kDecimal};
  }
  if (const auto* stamp = dynamic_cast<const parquet::TimestampLogicalType*>(&logical)) {
    return TimestampType(*stamp);
  }
  if (logical.is_date()) return LeafType{VariantType::kDate, TypeId::kDate};
  if (logical.is_time()) return LeafType{VariantType::kTime, TypeId::kTime};
  if (logical.is_string()) return LeafType{VariantType::kString, TypeId::kBinary};
  if (logical.is_UUID()) return LeafType{VariantType::kUuid, TypeId::kUuid};
  const auto* integer = dynamic_cast<const parquet::IntLogicalType*>(&logical);
  if (integer ? !integer->is_signed() : !logical.is_none()) return std::nullopt;
  if (integer && integer->bit_width() < 32) {
    return LeafType{integer->bit_width() == 8 ? VariantType::kInt8 : VariantType::kInt16,
                    TypeId::kInt};
  }
  switch (physical) {
    case parquet::Type::BOOLEAN:
      return LeafType{VariantType::kTrue, TypeId::kBoolean};
    case parquet::Type::INT32:
      return LeafType{VariantType::kInt32, TypeId::kInt};
    case parquet::Type::INT64:
      return LeafType{VariantType::kInt64, TypeId::kLong};
    case parquet::Type::FLOAT:
      return LeafType{VariantType::kFloat, TypeId::kFloat};
    case parquet::Type::DOUBLE:
      return LeafType{VariantType::kDouble, TypeId::kDouble};
    case parquet::Type::BYTE_ARRAY:
      return LeafType{VariantType::kBinary, TypeId::kBinary};
    default:
      return std::nullopt;
  }
}

constexpr int kMaxShreddedPrecision = 38;

// In all of these, `wanted` is null for the whole value.
const KeyTree* UnlessWhole(const KeyTree& keys) { return keys.is_whole ? nullptr : &keys; }

const FileColumn* ShreddedField(const FileColumn& group, std::string_view key) {
  const FileColumn* typed = group.Child("typed_value");
  return typed && typed->shape == Shape::kStruct ? typed->Child(key) : nullptr;
}

// The spec keeps a shredded field out of `value`, and an object out of it if any field is shredded.
bool NeedsValue(const FileColumn& group, const KeyTree* wanted) {
  const FileColumn* value = group.Child("value");
  const auto is_apart = [&](const KeyTree& one) {
    return ShreddedField(group, one.key) != nullptr;
  };
  return value && value->shape == Shape::kLeaf &&
         (!wanted || !std::ranges::all_of(wanted->children, is_apart));
}

bool NeedsTyped(const FileColumn& group, const KeyTree* wanted);

bool NeedsField(const FileColumn& group, const KeyTree& key) {
  const FileColumn* field = ShreddedField(group, key.key);
  return field && (key.is_whole || NeedsValue(*field, &key) || NeedsTyped(*field, &key));
}

bool NeedsTyped(const FileColumn& group, const KeyTree* wanted) {
  if (!wanted) return group.Child("typed_value") != nullptr;
  return std::ranges::any_of(wanted->children,
                             [&](const KeyTree& key) { return NeedsField(group, key); });
}

class Planner {
 public:
  Planner(const FileSchema& schema, const ColumnPlan& variant)
      : schema_(schema), variant_(variant) {}

  Result<ColumnPlan> Group(const FileColumn& group, Shredding& shredding, const KeyTree* wanted,
                           const FileColumn* metadata = nullptr) const {
    shredding.key = group.name;
    std::vector<ColumnPlan> parts;
    if (NeedsValue(group, wanted)) {
      shredding.value = 0;
      parts.push_back(Part(*group.Child("value"), format::Primitive(TypeId::kBinary)));
    }
    if (NeedsTyped(group, wanted)) {
      shredding.typed_value = static_cast<int>(parts.size());
      ARROW_ASSIGN_OR_RAISE(ColumnPlan plan, wanted
                                                 ? SomeFields(group, shredding, *wanted)
                                                 : Typed(*group.Child("typed_value"), shredding));
      parts.push_back(std::move(plan));
    }
    if ((parts.empty() && !wanted) || group.shape != Shape::kStruct) {
      return variant_.Mismatch("a group with neither value nor typed_value");
    }
    if (metadata) parts.push_back(Part(*metadata, format::Primitive(TypeId::kBinary)));
    return Nested(group, std::move(parts));
  }

 private:
  ColumnPlan Part(const FileColumn& source, format::TypePtr type) const {
    return {variant_.field_id, variant_.name, std::move(type), false, &source};
  }

  ColumnPlan Nested(const FileColumn& source, std::vector<ColumnPlan> children) const {
    std::vector<format::Field> fields;
    fields.reserve(children.size());
    for (const ColumnPlan& child : children) fields.push_back({0, child.source->name, child.type});
    ColumnPlan plan = Part(source, source.shape == Shape::kList ? format::ListType(fields[0])
                                                                : format::StructType(fields));
    plan.children = std::move(children);
    return plan;
  }

  Result<ColumnPlan> SomeFields(const FileColumn& group, Shredding& shredding,
                                const KeyTree& wanted) const {
    shredding.type = VariantType::kObject;
    std::vector<ColumnPlan> fields;
    for (const KeyTree& key : wanted.children) {
      if (!NeedsField(group, key)) continue;
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(),
                            Group(*ShreddedField(group, key.key), shredding.children.emplace_back(),
                                  UnlessWhole(key)));
    }
    return Nested(*group.Child("typed_value"), std::move(fields));
  }

  Result<ColumnPlan> Typed(const FileColumn& typed, Shredding& shredding) const {
    if (typed.shape == Shape::kMap) return variant_.Mismatch("a variant shredded into a map");
    if (typed.shape == Shape::kLeaf) {
      const parquet::ColumnDescriptor& leaf = schema_.leaf(schema_.levels(typed).first_leaf);
      const std::optional<LeafType> type = FindLeafType(leaf);
      if (!type) return variant_.Mismatch("a variant shredded into " + DescribeType(leaf));
      shredding.type = type->first;
      if (type->second != TypeId::kDecimal) return Part(typed, format::Primitive(type->second));
      if (leaf.type_precision() > kMaxShreddedPrecision)
        return variant_.Mismatch(DescribeType(leaf));
      shredding.scale = leaf.type_scale();
      return Part(typed, format::DecimalType(kMaxShreddedPrecision, shredding.scale));
    }
    shredding.type = typed.shape == Shape::kList ? VariantType::kArray : VariantType::kObject;
    std::vector<ColumnPlan> groups;
    for (const FileColumn& child : typed.children) {
      ARROW_ASSIGN_OR_RAISE(ColumnPlan group,
                            Group(child, shredding.children.emplace_back(), nullptr));
      groups.push_back(std::move(group));
    }
    return Nested(typed, std::move(groups));
  }

  const FileSchema& schema_;
  const ColumnPlan& variant_;
};

}  // namespace

Result<ShreddedPlan> PlanShreddedVariant(const FileSchema& schema, const ColumnPlan& variant) {
  auto shredding = std::make_shared<Shredding>();
  const KeyTree* wanted = variant.wanted_keys ? UnlessWhole(*variant.wanted_keys) : nullptr;
  ARROW_ASSIGN_OR_RAISE(ColumnPlan group, Planner(schema, variant)
                                              .Group(*variant.source, *shredding, wanted,
                                                     variant.children[0].source));
  group.required = variant.required;
  return ShreddedPlan{std::move(group), std::move(shredding)};
}

format::TypePtr TypeOfShreddedLeaf(const FileSchema& schema, const FileColumn& typed) {
  const parquet::ColumnDescriptor& leaf = schema.leaf(schema.levels(typed).first_leaf);
  const std::optional<LeafType> type = FindLeafType(leaf);
  if (!type || leaf.type_precision() > kMaxShreddedPrecision) return nullptr;
  return format::TypeOfVariant(type->first, leaf.type_scale());
}

}  // namespace calve::read::parquet_format

#include "read/columns/column_plan.h"

#include <algorithm>

#include "base/text.h"
#include "format/metadata_columns.h"

namespace calve::read {
namespace {

using format::Field;
using format::Literal;
using format::TypeId;
using Shape = FileColumn::Shape;

bool HasIds(const FileColumn& parent) {
  return std::ranges::any_of(parent.children,
                             [](const FileColumn& child) { return child.id || HasIds(child); });
}

// Finds by exact name, and else without regard to case where that is unambiguous: Hive writes
// lower-case names into files whatever the table says.
template <typename Value>
class NameIndex {
 public:
  void Add(const std::string& name, const Value* value) {
    exact_.emplace(name, value);
    const auto [place, is_new] = folded_.emplace(AsciiLower(name), value);
    if (!is_new && place->second != value) place->second = nullptr;
  }
  const Value* Find(const std::string& name, bool exactly) const {
    const auto& names = exactly ? exact_ : folded_;
    const auto found = names.find(exactly ? name : AsciiLower(name));
    return found == names.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string, const Value*> exact_;
  std::unordered_map<std::string, const Value*> folded_;
};

Shape ShapeOf(const format::Type& type) {
  if (type.id == TypeId::kStruct || type.id == TypeId::kVariant) return Shape::kStruct;
  if (type.id == TypeId::kList) return Shape::kList;
  return type.id == TypeId::kMap ? Shape::kMap : Shape::kLeaf;
}

const char* ShapeName(Shape shape) {
  if (shape == Shape::kStruct) return "a struct";
  if (shape == Shape::kList) return "a list";
  return shape == Shape::kMap ? "a map" : "a primitive";
}

format::NameMapping MappingByName(const std::vector<Field>& fields) {
  format::NameMapping mapping;
  for (const Field& field : fields) mapping.push_back({field.id, {field.name}});
  return mapping;
}

// As in Java, a top-level column's place is its id, so later drops and moves shift nothing.
format::NameMapping MappingByPosition(const FileColumn& parent, const std::vector<Field>& fields,
                                      bool is_top_level) {
  format::NameMapping mapping;
  for (size_t i = 0; i < parent.children.size() && (is_top_level || i < fields.size()); ++i) {
    mapping.push_back(
        {is_top_level ? static_cast<int32_t>(i + 1) : fields[i].id, {parent.children[i].name}});
  }
  return mapping;
}

// The mapping below a list's element, or a map's key or value, whatever a file calls them.
const format::NameMapping* MappingInside(const format::NameMapping* mapping, const Field& field) {
  if (!mapping) return nullptr;
  for (const format::MappedField& mapped : *mapping) {
    if (mapped.field_id == field.id || std::ranges::count(mapped.names, field.name) > 0) {
      return &mapped.fields;
    }
  }
  return nullptr;
}

ColumnPlan VariantPart(const ColumnPlan& variant, const char* name) {
  const FileColumn* source = variant.source->Child(name);
  if (source && source->shape != Shape::kLeaf) source = nullptr;
  return {variant.field_id, variant.name, format::Primitive(TypeId::kBinary), true, source};
}

}  // namespace

Status ColumnPlan::Mismatch(std::string_view stored) const {
  return Status::Invalid("column \"", name, "\" (field id ", field_id, ") is stored as ", stored,
                         ", which cannot be read as the table's ", type->ToString());
}

ColumnResolver::ColumnResolver(const FileColumn& root, const task::ScanTask& task)
    : context_(*task.context),
      missing_ids_(context_.missing_field_ids),
      file_has_ids_(HasIds(root)) {
  // Avro's own rule is to match by name, and Java follows it.
  if (task.file->format == format::FileFormat::kAvro &&
      missing_ids_ == task::MissingFieldIds::kRefuse) {
    missing_ids_ = task::MissingFieldIds::kByName;
  }
  if (const auto spec = context_.specs.find(task.file->spec_id); spec != context_.specs.end()) {
    const auto& fields = spec->second->fields;
    for (size_t i = 0; i < std::min(fields.size(), task.file->partition.size()); ++i) {
      if (fields[i].transform.kind == format::Transform::Kind::kIdentity &&
          fields[i].type->id != TypeId::kUnknown) {
        identity_values_.emplace(fields[i].source_id, &task.file->partition[i]);
      }
    }
  }
  top_level_ = MatchChildren(root, context_.name_mapping ? &*context_.name_mapping : nullptr,
                             context_.schema->fields());
}

ColumnResolver::Matches ColumnResolver::MatchChildren(const FileColumn& parent,
                                                      const format::NameMapping* mapping,
                                                      const std::vector<Field>& all_fields) const {
  Matches matches;
  for (const FileColumn& child : parent.children) {
    if (child.id) matches.emplace(*child.id, Match{&child, true, nullptr});
  }
  // Some writers give ids only to the top level, and leave the fields below to the mapping.
  for (size_t i = 0; mapping && i < mapping->size(); ++i) {
    const format::MappedField& mapped = (*mapping)[i];
    const auto match = mapped.field_id ? matches.find(*mapped.field_id) : matches.end();
    if (match != matches.end()) match->second.mapping = &mapped.fields;
  }
  if (matches.size() == parent.children.size()) return matches;

  format::NameMapping fallback;
  if (!context_.name_mapping && !HasIds(parent)) {
    fallback =
        missing_ids_ == task::MissingFieldIds::kByName
            ? MappingByName(all_fields)
            : MappingByPosition(parent, all_fields, &all_fields == &context_.schema->fields());
  }
  NameIndex<format::MappedField> names;
  for (const format::MappedField& mapped : mapping ? *mapping : fallback) {
    for (const std::string& name : mapped.names) names.Add(name, &mapped);
  }
  for (const bool exactly : {true, false}) {
    for (const FileColumn& child : parent.children) {
      if (child.id || (!exactly && names.Find(child.name, true))) continue;
      if (const auto* mapped = names.Find(child.name, exactly); mapped && mapped->field_id) {
        matches.emplace(*mapped->field_id,
                        Match{&child, false, mapping ? &mapped->fields : nullptr});
      }
    }
  }
  return matches;
}

Status ColumnResolver::CheckMatchable(bool has_ids, std::string_view what) const {
  if (has_ids || context_.name_mapping || missing_ids_ != task::MissingFieldIds::kRefuse) {
    return Status::OK();
  }
  return Status::Invalid(what,
                         " has no field ids, and the scan has no name mapping "
                         "(schema.name-mapping.default); to match its columns anyway, set "
                         "read.missing-field-ids to name or position");
}

Result<ColumnPlan> ColumnResolver::Resolve(const Field& field) {
  if (!format::IsMetadataColumn(field.id)) {
    ARROW_RETURN_NOT_OK(CheckMatchable(file_has_ids_, "the file"));
  }
  return ResolveIn(top_level_, field);
}

Result<ColumnPlan> ColumnResolver::ResolveIn(const Matches& matches, const Field& field) const {
  const auto match = matches.find(field.id);
  if (match != matches.end() && field.type->id != TypeId::kUnknown &&
      (match->second.by_stored_id || !identity_values_.contains(field.id))) {
    return FromSource(match->second, field);
  }
  ARROW_ASSIGN_OR_RAISE(Literal constant, ConstantFor(field, Literal()));
  return ColumnPlan{field.id, field.name, field.type, field.required, nullptr, std::move(constant)};
}

Result<ColumnPlan> ColumnResolver::FromSource(const Match& match, const Field& field) const {
  const FileColumn& source = *match.column;
  const format::Type& type = *field.type;
  ColumnPlan plan{field.id, field.name, field.type, field.required, &source};
  // A map of keys alone is either a list of them, or a map to nulls.
  const bool is_list_of_keys =
      type.id == TypeId::kList && source.shape == Shape::kMap && source.children.size() == 1;
  if (source.shape != ShapeOf(type) && !is_list_of_keys) {
    return plan.Mismatch(ShapeName(source.shape));
  }

  if (type.id == TypeId::kVariant) {
    plan.children = {VariantPart(plan, "metadata"), VariantPart(plan, "value")};
    if (!plan.children[0].source) return plan.Mismatch("a struct without variant metadata");
    return plan;
  }
  Matches matches;
  if (type.id == TypeId::kStruct) {
    ARROW_RETURN_NOT_OK(CheckMatchable(source.children.empty() || HasIds(source),
                                       "the struct \"" + field.name + "\""));
    const Field* whole = context_.schema->Find(field.id);
    matches = MatchChildren(source, match.mapping, whole ? whole->type->fields : type.fields);
  } else {
    // By structure, since writers leave out or misname the ids of these.
    for (size_t i = 0; i < source.children.size(); ++i) {
      const Field& inner = type.fields[i];
      matches.emplace(inner.id,
                      Match{&source.children[i], true, MappingInside(match.mapping, inner)});
    }
  }
  for (const Field& child : type.fields) {
    ARROW_ASSIGN_OR_RAISE(ColumnPlan child_plan, ResolveIn(matches, child));
    plan.children.push_back(std::move(child_plan));
  }
  return plan;
}

bool ColumnResolver::HoldsPartitionValue(const Field& field) const {
  if (const auto value = identity_values_.find(field.id); value != identity_values_.end()) {
    return !value->second->is_null();
  }
  return field.type->id == TypeId::kStruct &&
         std::ranges::any_of(field.type->fields,
                             [&](const Field& child) { return HoldsPartitionValue(child); });
}

// `given` is this field's value in the default of the struct above it, if that has one.
Result<Literal> ColumnResolver::ConstantFor(const Field& field, const Literal& given) const {
  if (const auto value = identity_values_.find(field.id); value != identity_values_.end()) {
    return *value->second;
  }
  const Literal& value = given.is_null() ? field.initial_default : given;
  if (field.type->id == TypeId::kStruct && (!value.is_null() || HoldsPartitionValue(field))) {
    std::vector<Literal> items;
    for (const Field& child : field.type->fields) {
      ARROW_ASSIGN_OR_RAISE(
          Literal item, ConstantFor(child, value.is_null() ? value : value.items()[items.size()]));
      items.push_back(std::move(item));
    }
    return Literal::Items(std::move(items));
  }
  if (value.is_null() && field.required && field.type->id != TypeId::kUnknown) {
    return Status::Invalid("the required column \"", field.name, "\" (field id ", field.id,
                           ") is not in the file, and has no default");
  }
  return value;
}

}  // namespace calve::read

#include "read/file_plan.h"

#include <algorithm>
#include <unordered_set>

#include "expr/path_test.h"
#include "expr/rewrite.h"
#include "format/metadata_columns.h"
#include "read/shredded_filter.h"

namespace calve::read {
namespace {

using format::Literal;
using Series = FilePlan::Column::Series;

Literal PartitionStruct(const format::Type& type, const task::ScanTask& task) {
  std::vector<Literal> values(type.fields.size());
  const auto spec = task.context->specs.find(task.file->spec_id);
  for (size_t i = 0; spec != task.context->specs.end() && i < task.file->partition.size(); ++i) {
    const format::PartitionField& own = spec->second->fields.at(i);
    const auto field = std::ranges::find(
        type.fields, int64_t{own.field_id} + format::kPartitionFieldIdOffset, &format::Field::id);
    // A v1 table may since have given the id to a field of another type.
    if (field == type.fields.end() || *field->type != *own.type) continue;
    values[field - type.fields.begin()] = task.file->partition[i];
  }
  return Literal::Items(std::move(values));
}

// The value of a metadata column that is the same for the whole file.
std::optional<Literal> FileConstant(const format::Field& field, const task::ScanTask& task) {
  switch (field.id) {
    case format::kFileColumnId:
      return Literal::Bytes(task.file->path);
    case format::kSpecIdColumnId:
      return Literal::Integer(task.file->spec_id);
    case format::kPartitionColumnId:
      return PartitionStruct(*field.type, task);
    case format::kPosColumnId:
      return Literal();
    default:
      return std::nullopt;
  }
}

// A file from before its table had row lineage has no first row id, and both columns are null.
Result<std::optional<Series>> SeriesOf(int32_t field_id, const format::ContentFile& file) {
  if (field_id == format::kPosColumnId) return Series{0, 1};
  if (!file.first_row_id) return std::nullopt;
  if (field_id == format::kRowIdColumnId) return Series{*file.first_row_id, 1};
  if (field_id != format::kLastUpdatedColumnId) return std::nullopt;
  if (file.sequence_number) return Series{*file.sequence_number, 0};
  return Status::Invalid(
      "_last_updated_sequence_number needs the file's data sequence number, "
      "which the task lacks");
}

bool IsStored(const ColumnPlan& plan, int32_t field_id) {
  return plan.field_id == field_id
             ? plan.source || plan.type->id == format::TypeId::kUnknown
             : std::ranges::any_of(plan.children, [&](const ColumnPlan& child) {
                 return IsStored(child, field_id);
               });
}

// The plan `depth` first children down, or else the constant that has it.
template <typename Plan>
Plan& Descend(Plan& column, int depth) {
  return depth > 0 && column.source ? Descend(column.children.front(), depth - 1) : column;
}

template <typename Visit>
void ForEachLeaf(const expr::Expr& filter, const Visit& visit) {
  if (!filter.is_constant() && !filter.is_junction()) visit(filter);
  for (const expr::ExprPtr& child : filter.children) ForEachLeaf(*child, visit);
}

// What is known of a field without reading it.
expr::Bounds KnownBounds(const FileReader& file, const ColumnPlan& column, const FieldPath& path) {
  const ColumnPlan* plan = &column;
  int depth = path.depth;
  for (; plan->source && depth > 0; --depth) plan = &plan->children.front();
  if (plan->source) return file.BoundsOf(*plan);
  const Literal* value = &plan->constant;
  for (; !value->is_null() && depth > 0; --depth) value = &value->items().front();
  if (!value->is_null() && path.field().type->is_nested()) return {};
  expr::Bounds bounds = expr::Bounds::Exactly(*value);
  // The stored struct above it may be null.
  if (plan != &column) bounds.may_have_null = true;
  return bounds;
}

// A fixed takes its length even where it is null.
int64_t FixedBytes(const format::Type& type) {
  int64_t bytes = type.length;
  for (const format::Field& field : type.fields) bytes += FixedBytes(*field.type);
  return bytes;
}

int64_t ConstantBytes(const ColumnPlan& plan) {
  std::string spelled_out;
  if (!plan.source) plan.constant.AppendKey(spelled_out);
  int64_t bytes = std::max(std::ssize(spelled_out), plan.source ? 0 : FixedBytes(*plan.type));
  for (const ColumnPlan& child : plan.children) bytes += ConstantBytes(child);
  return bytes;
}

class Planner {
 public:
  Planner(const FileReader& file, const task::ScanTask& task)
      : file_(file), task_(task), resolver_(file.schema(), task), shredded_(file) {}

  Status AddOutput(const OutputColumns& output) {
    for (const format::Field& field : output.fields) {
      output_by_id_.emplace(field.id, plan_->columns.size());
      ARROW_RETURN_NOT_OK(AddColumn(field));
      const std::optional<size_t> stored = plan_->columns.back().stored;
      if (stored && !task_.context->variant_paths.empty()) {
        AddCuts(plan_->projection.columns[*stored], {}, plan_->columns.back().cuts);
      }
    }
    for (const int32_t id : output.required_ids) {
      const auto holds = [&](const ColumnPlan& column) { return IsStored(column, id); };
      if (std::ranges::none_of(plan_->projection.columns, holds)) {
        return Status::Invalid("the delete file lacks its key, field id ", id);
      }
    }
    return Status::OK();
  }

  Status AddFilter() {
    plan_->filter = task_.residual;
    std::unordered_map<int32_t, FieldPath> paths;
    std::unordered_map<int32_t, ColumnPlan> columns;
    std::unordered_map<int32_t, expr::Bounds> known;
    const bool prunes = task_.context->prune;
    for (const int32_t id : expr::FieldIds(*plan_->filter)) {
      ARROW_ASSIGN_OR_RAISE(paths[id], FieldPath::Find(*task_.context->readable_schema, id));
      ARROW_ASSIGN_OR_RAISE(columns[id], Resolve(paths[id].column));
      ARROW_ASSIGN_OR_RAISE(const auto series, SeriesOf(id, *task_.file));
      if (prunes && !series) known[id] = KnownBounds(file_, columns[id], paths[id]);
    }
    if (!known.empty()) {
      const expr::ExprPtr split = expr::RewriteLeaves(*plan_->filter, [&](const expr::Expr& leaf) {
        const int32_t id = leaf.term.field_id;
        return shredded_.Split(leaf, Descend(columns[id], paths[id].depth));
      });
      plan_->filter = expr::Simplify(split ? split : plan_->filter, [&](const expr::Term& term) {
        const ColumnPlan* leaf = shredded_.Find(term.field_id);
        return leaf ? file_.BoundsOf(*leaf) : known[term.field_id];
      });
    }
    for (const int32_t id : expr::FieldIds(*plan_->filter)) {
      if (const ColumnPlan* leaf = shredded_.Find(id)) {
        plan_->places[id] = {plan_->columns.size(), 0};
        plan_->deciding.push_back(plan_->projection.columns.size());
        plan_->columns.push_back({plan_->projection.columns.size(), leaf->type});
        plan_->projection.columns.push_back(*leaf);
      } else {
        ARROW_RETURN_NOT_OK(AddPlace(paths.at(id)));
      }
    }
    if (prunes) ForEachLeaf(*plan_->filter, [&](const expr::Expr& leaf) { WantKeysOf(leaf); });
    return Status::OK();
  }

  // A field inside a struct is decoded apart from the output, which may hold other parts of it.
  Status AddPlace(const FieldPath& path) {
    const int32_t id = path.field().id;
    if (plan_->places.contains(id)) return Status::OK();
    const auto in_output = output_by_id_.find(id);
    const size_t column = in_output != output_by_id_.end() && ServesTests(in_output->second)
                              ? in_output->second
                              : plan_->columns.size();
    if (column == plan_->columns.size()) ARROW_RETURN_NOT_OK(AddColumn(path.column));
    plan_->places[id] = {column, path.depth};
    if (const auto stored = plan_->columns[column].stored) plan_->deciding.push_back(*stored);
    return Status::OK();
  }

  // The filter reads compact arrays too, but transforms and delete keys need the plain types, and a
  // test that is code needs them as a dictionary's entries.
  void AllowCompact(const OutputColumns& output, const std::vector<FieldPath>& key_fields) {
    std::unordered_set<int32_t> plain;
    for (const FieldPath& key : key_fields) plain.insert(key.field().id);
    ForEachLeaf(*plan_->filter, [&](const expr::Expr& leaf) {
      if (leaf.term.is_transformed()) plain.insert(leaf.term.field_id);
    });
    for (ColumnPlan& column : plan_->projection.columns) {
      column.may_be_compact = (output.compact || !output_by_id_.contains(column.field_id)) &&
                              !plain.contains(column.field_id);
    }
    ForEachLeaf(*plan_->filter, [&](const expr::Expr& leaf) {
      using enum format::TypeId;
      ColumnPlan* field = StoredField(leaf.term.field_id);
      const format::TypeId type = leaf.term.type->id;
      if (!field || type == kBoolean || plain.contains(field->field_id)) return;
      const bool is_text = type == kString || type == kBinary;
      if (leaf.test) {
        field->keeps_indices = KeepsIndices::kAlways;
        field->may_be_compact &= is_text;
      } else if (is_text && !leaf.values.empty()) {
        field->keeps_indices = std::max(field->keeps_indices, KeepsIndices::kIfFewEntries);
      }
    });
  }

  // The projection no longer moves, so pointers into it can be taken.
  std::unique_ptr<FilePlan> Finish() {
    // For a filter that comes while the scan runs.
    for (const ColumnPlan& column : plan_->projection.columns) {
      if (column.children.empty() && !format::IsMetadataColumn(column.field_id)) {
        plan_->projection.tested.emplace(column.field_id, &column);
      }
    }
    for (const int32_t id : expr::FieldIds(*plan_->filter)) {
      if (const ColumnPlan* field = StoredField(id)) plan_->projection.tested.emplace(id, field);
    }
    return std::move(plan_);
  }

 private:
  // Of one of the places. Null unless the file alone has its values.
  ColumnPlan* StoredField(int32_t id) {
    const auto [index, depth] = plan_->places.at(id);
    const FilePlan::Column& column = plan_->columns[index];
    if (!column.stored || column.series) return nullptr;
    ColumnPlan& field = Descend(plan_->projection.columns[*column.stored], depth);
    return field.source ? &field : nullptr;
  }

  // Not a variant that is cut down, nor one that is better put together for the kept rows alone.
  bool ServesTests(size_t output) const {
    const FilePlan::Column& column = plan_->columns[output];
    if (!column.stored || column.type->id != format::TypeId::kVariant) return true;
    return column.cuts.empty() &&
           !plan_->projection.columns[*column.stored].source->Child("typed_value");
  }

  // Only a variant that the output does not share is shredded, and so heeds this.
  void WantKeysOf(const expr::Expr& leaf) {
    ColumnPlan* field = StoredField(leaf.term.field_id);
    if (!field || !field->source->Child("typed_value")) return;
    if (field->type->id != format::TypeId::kVariant) return;
    KeyTree& keys = field->wanted_keys ? *field->wanted_keys : field->wanted_keys.emplace();
    if (const expr::PathTest* test = expr::PathTest::Of(leaf)) keys.Add(test->keys());
  }

  void AddCuts(ColumnPlan& field, const std::vector<size_t>& route,
               std::vector<FilePlan::Column::Cut>& cuts) const {
    for (size_t i = 0; field.type->id == format::TypeId::kStruct && i < field.children.size();
         ++i) {
      std::vector<size_t> longer = route;
      longer.push_back(i);
      AddCuts(field.children[i], longer, cuts);
    }
    if (!field.source || field.type->id != format::TypeId::kVariant) return;
    KeyTree keys;
    for (const task::KeyPath& path : task_.context->variant_paths) {
      if (path.field_id == field.field_id) keys.Add(path.keys);
    }
    if (keys.children.empty()) return;
    if (task_.context->prune) field.wanted_keys = keys;
    cuts.push_back({route, std::move(keys)});
  }

  Result<ColumnPlan> Resolve(const format::Field& field) {
    std::optional<Literal> constant = FileConstant(field, task_);
    if (!constant) return resolver_.Resolve(field);
    return ColumnPlan{field.id,       field.name, field.type,
                      field.required, nullptr,    std::move(*constant)};
  }

  Status AddColumn(const format::Field& field) {
    ARROW_ASSIGN_OR_RAISE(ColumnPlan resolved, Resolve(field));
    FilePlan::Column column{std::nullopt, field.type, resolved.constant};
    ARROW_ASSIGN_OR_RAISE(column.series, SeriesOf(field.id, *task_.file));
    if (column.series && column.series->step != 0) plan_->projection.needs_positions = true;
    plan_->constant_bytes += ConstantBytes(resolved);
    if (resolved.source) {
      column.stored = plan_->projection.columns.size();
      plan_->projection.columns.push_back(std::move(resolved));
    }
    plan_->columns.push_back(std::move(column));
    return Status::OK();
  }

  const FileReader& file_;
  const task::ScanTask& task_;
  ColumnResolver resolver_;
  ShreddedLeaves shredded_;
  std::unique_ptr<FilePlan> plan_ = std::make_unique<FilePlan>();
  std::unordered_map<int32_t, size_t> output_by_id_;
};

}  // namespace

Result<std::unique_ptr<FilePlan>> FilePlan::Make(const FileReader& file, const task::ScanTask& task,
                                                 const OutputColumns& output,
                                                 const std::vector<FieldPath>& key_fields) {
  Planner planner(file, task);
  ARROW_RETURN_NOT_OK(planner.AddOutput(output));
  ARROW_RETURN_NOT_OK(planner.AddFilter());
  for (const FieldPath& field : key_fields) ARROW_RETURN_NOT_OK(planner.AddPlace(field));
  planner.AllowCompact(output, key_fields);
  return planner.Finish();
}

}  // namespace calve::read

#include "inspect/selection.h"

#include <algorithm>

#include "expr/column_name.h"
#include "scan/state.h"

namespace calve::inspect {
namespace {

using format::Field;

// Gives every field an id of its own, and a greater one than those before it.
void Renumber(Columns& fields, int32_t& last_id) {
  for (Field& field : fields) {
    field.id = ++last_id;
    if (!field.type->is_nested()) continue;
    auto type = std::make_shared<format::Type>(*field.type);
    Renumber(type->fields, last_id);
    field.type = std::move(type);
  }
}

size_t PlaceAmong(const Columns& renumbered, int32_t id) {
  return std::ranges::upper_bound(renumbered, id, {}, &Field::id) - renumbered.begin() - 1;
}

// Of a field that only structs enclose.
const Literal& ValueIn(const Row& row, const Columns& columns, int32_t id) {
  const size_t place = PlaceAmong(columns, id);
  const Literal& value = row[place];
  if (columns[place].id == id || value.is_null()) return value;
  return ValueIn(value.items(), columns[place].type->fields, id);
}

bool Passes(const expr::Expr& filter, const Row& row, const Columns& columns) {
  const auto passes = [&](const expr::ExprPtr& child) { return Passes(*child, row, columns); };
  if (filter.is_constant()) return filter.op == expr::Op::kTrue;
  if (filter.op == expr::Op::kAnd) return std::ranges::all_of(filter.children, passes);
  if (filter.op == expr::Op::kOr) return std::ranges::any_of(filter.children, passes);
  return expr::Holds(filter, ValueIn(row, columns, filter.term.field_id));
}

// The cells of `kept`. A list or a map has those of `all` over and over.
Row CutRow(const Row& row, const Columns& all, const Columns& kept) {
  Row cut;
  for (size_t start = 0; start < row.size(); start += all.size()) {
    for (const Field& field : kept) {
      const size_t place = PlaceAmong(all, field.id);
      const Literal& value = row[start + place];
      const bool is_whole = value.is_null() || field.type == all[place].type;
      cut.push_back(is_whole ? value
                             : Literal::Items(CutRow(value.items(), all[place].type->fields,
                                                     field.type->fields)));
    }
  }
  return cut;
}

Result<Columns> ChosenColumns(const format::Schema& schema, const ScanOptions& options) {
  if (!options.columns) return schema.fields();
  expr::ColumnNames names(schema);
  std::vector<int32_t> ids;
  for (const std::string& name : *options.columns) {
    ARROW_ASSIGN_OR_RAISE(const Field* field, names.Resolve(name));
    ids.push_back(field->id);
  }
  return schema.Select(ids);
}

struct SelectedRows {
  Result<Rows> operator()() {
    Rows chosen;
    while (chosen.empty() && rows_left > 0) {
      ARROW_ASSIGN_OR_RAISE(const Rows rows, next());
      if (rows.empty()) break;
      for (const Row& row : rows) {
        if (rows_left == 0 || !Passes(*filter, row, schema->fields())) continue;
        chosen.push_back(CutRow(row, schema->fields(), columns));
        --rows_left;
      }
    }
    return chosen;
  }

  NextRows next;
  format::SchemaPtr schema;
  Columns columns;
  expr::ExprPtr filter;
  int64_t rows_left = 0;
};

}  // namespace

Result<TableReader> ReadSelected(Source source, const ScanOptions& options) {
  SelectedRows selected{.rows_left = options.limit.value_or(INT64_MAX)};
  if (selected.rows_left < 0) return Status::Invalid("the limit cannot be negative");
  int32_t last_id = 0;
  Renumber(source.columns, last_id);
  ARROW_ASSIGN_OR_RAISE(selected.schema, format::Schema::Make(std::move(source.columns)));
  ARROW_ASSIGN_OR_RAISE(const Columns columns, ChosenColumns(*selected.schema, options));
  ARROW_ASSIGN_OR_RAISE(selected.filter, scan::BindFilter(options, *selected.schema));
  selected.columns = columns;

  Needed needed;
  for (const Field& column : columns) needed.insert(column.name);
  for (const int32_t id : expr::FieldIds(*selected.filter)) {
    needed.insert(selected.schema->PathTo(id).front()->name);
  }
  if (selected.rows_left > 0) {
    ARROW_ASSIGN_OR_RAISE(selected.next, source.open(needed));
  }
  return MakeReader(columns, std::move(selected));
}

}  // namespace calve::inspect

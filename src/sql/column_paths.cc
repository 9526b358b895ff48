#include "sql/column_paths.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <span>
#include <string_view>
#include <utility>

#include "sql/translate.h"
#include "sql/types.h"

namespace calve::sql {
namespace {

// The library takes no path of over 500.
constexpr size_t kMostPathNames = 100;

// Those of DuckDB's functions that take JSON and a path, and look at nothing else of it.
constexpr std::pair<const char*, ColumnPath::Form> kPathFunctions[] = {
    {"json_extract", ColumnPath::Form::kJson},
    {"json_extract_path", ColumnPath::Form::kJson},
    {"json_extract_string", ColumnPath::Form::kText},
    {"json_extract_path_text", ColumnPath::Form::kText},
    {"->>", ColumnPath::Form::kText},
    {"json_array_length", ColumnPath::Form::kDerived},
    {"json_exists", ColumnPath::Form::kDerived},
    {"json_keys", ColumnPath::Form::kDerived},
    {"json_type", ColumnPath::Form::kDerived},
    {"json_value", ColumnPath::Form::kDerived}};

// Adds the plain keys that a path starts with. False where more follows, such as an index.
bool AddKeys(std::string_view path, std::vector<std::string>& keys) {
  const auto add = [&](std::string_view key) {
    if (key.empty() || key.starts_with('*') || key.find_first_of("\"\\") != key.npos ||
        keys.size() == kMostPathNames) {
      return false;
    }
    keys.emplace_back(key);
    return true;
  };
  if (!path.starts_with('$')) return !path.starts_with('/') && add(path);
  for (path.remove_prefix(1); path.starts_with('.');) {
    const size_t quotes = path.starts_with(".\"") ? 1 : 0;
    path.remove_prefix(1 + quotes);
    const size_t end = path.find_first_of(quotes > 0 ? "\"" : ".[");
    if ((quotes > 0 && end == path.npos) || !add(path.substr(0, end))) return false;
    path.remove_prefix(std::min(end, path.size()) + quotes);
  }
  return path.empty();
}

}  // namespace

Expression::Column ColumnPath::column() const {
  Expression::Column column = Col(names.front());
  for (const std::string& name : std::span(names).subspan(1)) column = column.Field(name);
  return column;
}

std::optional<ColumnPath> PathOf(const duckdb::Expression& expression,
                                 const PathOfBinding& columns) {
  using enum duckdb::ExpressionClass;
  if (expression.GetExpressionClass() == BOUND_COLUMN_REF) {
    return columns(expression.Cast<duckdb::BoundColumnRefExpression>().Binding());
  }
  if (expression.GetExpressionClass() != BOUND_FUNCTION) return {};
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  const duckdb::Identifier& name = call.Function().GetName();
  const auto* json = std::ranges::find_if(
      kPathFunctions, [&](const auto& function) { return name == function.first; });
  const bool is_of_struct = name == "struct_extract" || name == "struct_extract_at";
  if (!is_of_struct && (json == std::end(kPathFunctions) || call.GetChildren().size() != 2)) {
    return {};
  }
  std::optional<ColumnPath> path = PathOf(*call.GetChildren()[0], columns);
  if (!path) return {};
  if (is_of_struct) {
    const auto place = call.BindInfo()->Cast<duckdb::StructExtractBindData>().index;
    path->field = path->field->type()->fields().at(place).get();
    path->names.push_back(path->field->name());
    return path;
  }
  const duckdb::Value* text = ConstantOf(*call.GetChildren()[1]);
  if (!IsVariant(*path->field) || path->form > ColumnPath::Form::kJson || text == nullptr ||
      text->type().id() != duckdb::LogicalTypeId::VARCHAR) {
    return {};
  }
  const size_t before = path->names.size();
  const bool is_plain = AddKeys(duckdb::StringValue::Get(*text), path->names);
  if (path->names.size() == before) return {};
  path->form = is_plain ? json->second : ColumnPath::Form::kDerived;
  return path;
}

}  // namespace calve::sql

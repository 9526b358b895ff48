#include "sql/changes_arguments.h"

#include <duckdb/common/exception/binder_exception.hpp>
#include <duckdb/common/types/value.hpp>

namespace calve::sql {
namespace {

SnapshotName SnapshotNamedBy(const std::string& parameter, const duckdb::Value& value) {
  if (value.type().IsIntegral()) return value.GetValue<int64_t>();
  if (value.type().id() == duckdb::LogicalTypeId::VARCHAR) return value.ToString();
  throw duckdb::BinderException(parameter + " takes a snapshot's id, or a branch's or tag's name");
}

std::vector<std::string> ColumnsNamedBy(const std::string& parameter, const duckdb::Value& value) {
  const bool is_list = value.type().id() == duckdb::LogicalTypeId::LIST;
  std::vector<std::string> names;
  for (const duckdb::Value& name :
       is_list ? duckdb::ListValue::GetChildren(value) : duckdb::vector<duckdb::Value>{value}) {
    if (name.IsNull() || name.type().id() != duckdb::LogicalTypeId::VARCHAR) {
      throw duckdb::BinderException(parameter + " takes a column's name, or a list of names");
    }
    names.push_back(name.ToString());
  }
  return names;
}

}  // namespace

duckdb::named_parameter_type_map_t ChangesParameters() {
  using duckdb::LogicalType;
  return {{"from_snapshot", LogicalType::ANY}, {"to_snapshot", LogicalType::ANY},
          {"key", LogicalType::ANY},           {"columns", LogicalType::ANY},
          {"filter", LogicalType::VARCHAR},    {"change_column", LogicalType::VARCHAR}};
}

ChangesOptions ChangesOptionsOf(const duckdb::named_parameter_map_t& arguments) {
  ChangesOptions options;
  for (const auto& [given, value] : arguments) {
    const std::string name = duckdb::StringUtil::Lower(given);
    if (name == "from_snapshot") options.from = SnapshotNamedBy(name, value);
    if (name == "to_snapshot") options.to = SnapshotNamedBy(name, value);
    if (name == "key") options.key = ColumnsNamedBy(name, value);
    if (name == "columns") options.columns = ColumnsNamedBy(name, value);
    if (name == "filter") options.filter = value.ToString();
    if (name == "change_column") options.change_column = value.ToString();
  }
  if (!options.from) throw duckdb::BinderException("calve_changes needs from_snapshot => SNAPSHOT");
  return options;
}

}  // namespace calve::sql

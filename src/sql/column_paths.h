#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <duckdb/planner/column_binding.hpp>
#include <duckdb/planner/expression.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "calve/expression.h"

namespace calve::sql {

struct BoundScan;

/// An expression that takes a part out of one of a scan's columns. A plain value, which points into
/// the scan.
struct ColumnPath {
  enum class Form : uint8_t {
    /// The column itself, or a field of a struct.
    kField,
    /// What a variant holds there, as `->` gives it, or as `->>` does.
    kJson,
    kText,
    /// Made from nothing but what a variant holds there, such as an element of its array.
    kDerived,
  };

  Expression::Column column() const;

  BoundScan* scan = nullptr;
  /// The column's name, those of the structs' fields, and then a variant's keys.
  std::vector<std::string> names;
  /// The last that is no key.
  const arrow::Field* field = nullptr;
  Form form = Form::kField;
};

using PathOfBinding = std::function<std::optional<ColumnPath>(const duckdb::ColumnBinding&)>;

/// Nothing unless all of the expression is one.
std::optional<ColumnPath> PathOf(const duckdb::Expression& expression,
                                 const PathOfBinding& columns);

}  // namespace calve::sql

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "calve/expression.h"
#include "expr/bounds.h"
#include "expr/sql_logic.h"

// The tests that are no comparison, and that a leaf therefore carries as code.
namespace calve::expr {

/// Null fails it. Immutable and thread-safe.
class LeafTest {
 public:
  virtual ~LeafTest() = default;

  /// For a value that is not null.
  virtual bool Holds(const format::Literal& value) const = 0;
  /// False only where no value within the bounds passes.
  virtual bool MayHold(const Bounds& /*bounds*/) const { return true; }
  /// As filter text, where the column is spelled `subject`.
  virtual std::string Text(const std::string& subject) const = 0;
  /// The zone that the text is to be read in. Empty where none matters.
  virtual std::string_view timezone() const { return {}; }
};

/// One of a primitive column.
class ColumnTest : public LeafTest {
 public:
  /// As a `calve::ValueTest`. `values` have the column's storage type.
  virtual void Keep(const arrow::ArrayData& values, bool are_rows,
                    std::span<uint8_t> keep) const = 0;
};

/// An array of one value, of the type's storage type. May throw.
using SingleValue =
    std::function<std::shared_ptr<arrow::ArrayData>(format::TypePtr, format::Literal)>;

/// `escape` is one character, or empty. `term` is a string.
Result<ExprPtr> Like(const Term& term, std::string_view pattern, std::string_view escape);

/// The caller's own test, as a condition that is unknown for null.
Result<Condition> PassesTest(const Operand& subject, std::string name,
                             std::shared_ptr<const ValueTest> test, SingleValue single_value);

}  // namespace calve::expr

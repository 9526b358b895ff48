#include "sql/lent_test.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_case_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <functional>
#include <mutex>
#include <utility>

#include "sql/errors.h"
#include "sql/types.h"
#include "sql/variant_hints.h"
#include "sql/vectors.h"

namespace calve::sql {
namespace {

// Where most rows pass, a scan would copy them to drop a few, and DuckDB only lists them.
constexpr int64_t kRowsBeforeJudging = 8192;

bool CanBeTested(const ColumnPath& path) {
  if (path.form != ColumnPath::Form::kField) return path.form == ColumnPath::Form::kText;
  const arrow::DataType& type = *path.field->type();
  return !arrow::is_nested(type.id()) && type.id() != arrow::Type::NA;
}

// Puts a chunk's first column in place of each path. False unless all are the one in `found`.
bool ReplacePaths(duckdb::unique_ptr<duckdb::Expression>& part, const PathOfBinding& columns,
                  std::optional<ColumnPath>& found) {
  if (std::optional<ColumnPath> path = PathOf(*part, columns)) {
    if (!CanBeTested(*path) || (found && found->names != path->names)) return false;
    found = std::move(path);
    part = duckdb::make_uniq<duckdb::BoundReferenceExpression>(part->GetReturnType(), 0);
    return true;
  }
  bool is_replaced = part->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF;
  duckdb::ExpressionIterator::EnumerateChildren(
      *part, [&](duckdb::unique_ptr<duckdb::Expression>& child) {
        is_replaced = is_replaced && ReplacePaths(child, columns, found);
      });
  return is_replaced;
}

}  // namespace

std::shared_ptr<LentTest> LentTest::Make(duckdb::ClientContext& context,
                                         const duckdb::Expression& condition,
                                         const PathOfBinding& columns) {
  if (condition.IsVolatile() || condition.HasParameter()) return nullptr;
  duckdb::unique_ptr<duckdb::Expression> alone = condition.Copy();
  std::optional<ColumnPath> path;
  if (!ReplacePaths(alone, columns, path) || !path) return nullptr;
  return std::make_shared<LentTest>(context, std::move(*path), condition.ToString(),
                                    std::move(alone));
}

LentTest::LentTest(duckdb::ClientContext& context, ColumnPath path, std::string text,
                   duckdb::unique_ptr<duckdb::Expression> condition)
    : context_(context),
      path_(std::move(path)),
      field_(path_.form == ColumnPath::Form::kText
                 ? arrow::field(path_.field->name(), arrow::utf8())
                 : path_.field->Copy()),
      text_(std::move(text)),
      condition_(std::move(condition)) {}

LentTest::Use LentTest::Start(const std::shared_ptr<LentTest>& test) {
  const Expression::Column column = test->path_.column();
  Expression filter = column.Passes(test->text_, std::bind_front(&LentTest::Keep, test));
  uint8_t passes_null = 1;
  test->Evaluate(*ValueOrThrow(arrow::MakeArrayOfNull(test->field_->type(), 1)), {&passes_null, 1});
  if (passes_null != 0) filter = filter || column.IsNull();
  if (test->path_.form == ColumnPath::Form::kText) filter = filter || HoldsOtherThanString(column);

  const auto count = [test](int change) {
    const std::scoped_lock lock(test->uses_mutex_);
    test->uses_ += change;
  };
  const auto kept = std::make_shared<const Expression>(std::move(filter));
  count(1);
  return {kept.get(), [kept, count](const Expression*) { count(-1); }};
}

void LentTest::Keep(const arrow::Array& values, bool are_rows, std::span<uint8_t> keep) {
  const std::shared_lock lock(uses_mutex_);
  if (uses_ == 0 ||
      (are_rows && rows_tested_ >= kRowsBeforeJudging && 2 * rows_passed_ > rows_tested_)) {
    has_kept_untested_ = true;
    return;
  }
  const int64_t tested = are_rows ? std::ranges::count(keep, 1) : 0;
  Evaluate(values, keep);
  rows_passed_ += are_rows ? std::ranges::count(keep, 1) : 0;
  rows_tested_ += tested;
}

void LentTest::Evaluate(const arrow::Array& values, std::span<uint8_t> keep) {
  const std::shared_ptr<arrow::ArrayData> array = values.data()->Copy();
  if (field_->type()->id() == arrow::Type::EXTENSION) array->type = field_->type();
  ColumnConverter converter(*field_, *field_);
  duckdb::ExpressionExecutor executor(context_, *condition_);
  duckdb::DataChunk chunk;
  chunk.Initialize(context_, {DuckType(*field_)});
  duckdb::SelectionVector wanted(STANDARD_VECTOR_SIZE);
  duckdb::SelectionVector passing(STANDARD_VECTOR_SIZE);
  for (size_t start = 0; start < keep.size(); start += STANDARD_VECTOR_SIZE) {
    const auto part =
        keep.subspan(start, std::min<size_t>(STANDARD_VECTOR_SIZE, keep.size() - start));
    duckdb::idx_t count = 0;
    for (size_t i = 0; i < part.size(); ++i) {
      wanted.set_index(count, i);
      count += part[i];
    }
    if (count == 0) continue;
    try {
      chunk.Reset();
      converter.Convert(array, static_cast<int64_t>(start), part.size(), chunk.data[0]);
      chunk.SetChildCardinality(part.size());
      if (count < part.size()) chunk.Slice(wanted, count);
      count = executor.SelectExpression(chunk, passing);
    } catch (const std::exception&) {
      has_kept_untested_ = true;
      continue;
    }
    std::ranges::fill(part, 0);
    for (duckdb::idx_t i = 0; i < count; ++i) part[wanted.get_index(passing.get_index(i))] = 1;
  }
}

duckdb::unique_ptr<duckdb::Expression> OnlyToRetest(
    std::shared_ptr<const LentTest> test, duckdb::unique_ptr<duckdb::Expression> condition) {
  const auto ask = [test = std::move(test)](duckdb::DataChunk& rows, duckdb::ExpressionState&,
                                            duckdb::Vector& answer) {
    answer.Reference(duckdb::Value::BOOLEAN(test->needs_retest()), duckdb::count_t(rows.size()));
  };
  duckdb::ScalarFunction function("left_by_scan", duckdb::vector<duckdb::LogicalType>(),
                                  duckdb::LogicalType::BOOLEAN, ask);
  function.SetVolatile();
  return duckdb::make_uniq<duckdb::BoundCaseExpression>(
      duckdb::make_uniq<duckdb::BoundFunctionExpression>(
          duckdb::BoundScalarFunction(function),
          duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>(), nullptr),
      std::move(condition),
      duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true)));
}

}  // namespace calve::sql

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include <utility>

#include "expr/leaf_test.h"
#include "expr/lexer.h"

namespace calve::expr {
namespace {

class CallerTest final : public ColumnTest {
 public:
  CallerTest(format::TypePtr type, std::string name, std::shared_ptr<const ValueTest> test,
             SingleValue single_value)
      : type_(std::move(type)),
        name_(std::move(name)),
        test_(std::move(test)),
        single_value_(std::move(single_value)) {}

  bool Holds(const format::Literal& value) const override {
    uint8_t keep = 1;
    Keep(*single_value_(type_, value), /*are_rows=*/false, {&keep, 1});
    return keep != 0;
  }

  void Keep(const arrow::ArrayData& values, bool are_rows, std::span<uint8_t> keep) const override {
    (*test_)(*arrow::MakeArray(values.Copy()), are_rows, keep);
  }

  std::string Text(const std::string& subject) const override {
    return subject + " PASSES " + Quote(name_, '\'');
  }

 private:
  const format::TypePtr type_;
  const std::string name_;
  const std::shared_ptr<const ValueTest> test_;
  const SingleValue single_value_;
};

}  // namespace

Result<Condition> PassesTest(const Operand& subject, std::string name,
                             std::shared_ptr<const ValueTest> test, SingleValue single_value) {
  const auto* term = std::get_if<Term>(&subject);
  if (term == nullptr || term->type->is_nested() || !*test || !single_value) {
    return Status::Invalid("a test of values needs a function, and a column that is not nested");
  }
  const ExprPtr passes =
      Passing(Op::kPasses, *term,
              std::make_shared<CallerTest>(term->type, std::move(name), std::move(test),
                                           std::move(single_value)));
  return Condition{passes, And({Predicate(Op::kNotNull, *term), Not(passes)})};
}

}  // namespace calve::expr

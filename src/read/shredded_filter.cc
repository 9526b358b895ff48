#include "read/shredded_filter.h"

#include <limits>
#include <utility>

#include "expr/path_test.h"

namespace calve::read {

expr::Term ShreddedLeaves::TermOf(const FileColumn& leaf, format::TypePtr type,
                                  const ColumnPlan& variant) {
  const int32_t id = std::numeric_limits<int32_t>::min() + leaf.handle;
  leaves_.try_emplace(id, ColumnPlan{id, variant.name, type, false, &leaf});
  return {id, std::move(type)};
}

expr::ExprPtr ShreddedLeaves::Split(const expr::Expr& leaf, const ColumnPlan& variant) {
  using Shape = FileColumn::Shape;
  const expr::PathTest* test = expr::PathTest::Of(leaf);
  const FileColumn* group = variant.source;
  const FileColumn* typed = group ? group->Child("typed_value") : nullptr;
  if (!test || !typed) return nullptr;
  // Where the shredded fields end, the rest of the path can only be in the group's `value`.
  for (const std::string& key : test->keys()) {
    const FileColumn* field = typed && typed->shape == Shape::kStruct ? typed->Child(key) : nullptr;
    typed = field ? field->Child("typed_value") : nullptr;
    if (!field) break;
    group = field;
  }
  if (group->shape != Shape::kStruct) return nullptr;

  std::vector<expr::ExprPtr> ways;
  if (typed && typed->shape == Shape::kLeaf) {
    const format::TypePtr type = file_.ShreddedType(*typed);
    if (!type) return nullptr;
    ways.push_back(test->For(TermOf(*typed, type, variant)));
  } else if (typed &&
             test->PassesAny(typed->shape == Shape::kList ? format::VariantType::kArray
                                                          : format::VariantType::kObject)) {
    return nullptr;
  }
  if (const FileColumn* value = group->Child("value"); value && value->shape == Shape::kLeaf) {
    // The variant's own null is one zero byte, and passes no test.
    const expr::ExprPtr has_value = expr::Predicate(
        expr::Op::kGt, TermOf(*value, format::Primitive(format::TypeId::kBinary), variant),
        {format::Literal::Bytes(std::string(1, '\0'))});
    ways.push_back(expr::And({has_value, expr::Passing(expr::Op::kPasses, leaf.term, leaf.test)}));
  }
  const expr::ExprPtr passes = expr::Or(std::move(ways));
  return leaf.op == expr::Op::kPasses ? passes : expr::Not(passes);
}

}  // namespace calve::read

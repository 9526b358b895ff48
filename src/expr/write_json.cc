#include <algorithm>
#include <functional>
#include <limits>
#include <span>

#include "expr/column_name.h"
#include "expr/expr_json.h"
#include "expr/leaf_test.h"
#include "expr/rewrite.h"
#include "format/spec_json.h"

namespace calve::expr {
namespace {

using format::Literal;
using format::TypeId;

// The same test with finite values only; null where it has no others.
ExprPtr WithoutInfinities(const Expr& leaf) {
  if (std::ranges::none_of(leaf.values, &Literal::is_infinite)) return nullptr;
  const Term& term = leaf.term;
  const double most = term.type->id == TypeId::kFloat ? std::numeric_limits<float>::max()
                                                      : std::numeric_limits<double>::max();
  const auto passes = [&](double value) {
    return Holds(leaf, Literal::Real(value)) != IsNegative(leaf.op);
  };
  const auto test = [&](Op op, double value) {
    return Predicate(op, term, {Literal::Real(value)});
  };
  const bool lowest = passes(-HUGE_VAL);
  const bool highest = passes(HUGE_VAL);
  if (IsOrdering(leaf.op) && passes(0)) {
    if (lowest && highest)
      return And({Predicate(Op::kNotNull, term), Predicate(Op::kNotNan, term)});
    return lowest ? test(Op::kLtEq, most) : test(Op::kGtEq, -most);
  }
  std::vector<Literal> finite = leaf.values;
  std::erase_if(finite, std::mem_fn(&Literal::is_infinite));
  const ExprPtr positive =
      Or({Predicate(Op::kIn, term, std::move(finite)), lowest ? test(Op::kLt, -most) : False(),
          highest ? test(Op::kGt, most) : False()});
  return IsNegative(leaf.op) ? Not(positive) : positive;
}

class Writer {
 public:
  Writer(const format::Schema& schema, JsonWriter& out) : names_(schema), out_(out) {}

  void Write(const Expr& expr) {
    if (expr.is_constant()) {
      out_.Bool(expr.op == Op::kTrue);
    } else if (expr.is_junction()) {
      WriteBalanced(expr.op, expr.children);
    } else {
      WriteLeaf(expr);
    }
  }

 private:
  void Begin(Op op) {
    out_.BeginObject().Key("type").String(kJsonOpNames[static_cast<size_t>(op)]);
  }

  // The grammar joins two at a time, and a long chain must not nest as deep as it is long.
  void WriteBalanced(Op op, std::span<const ExprPtr> children) {
    if (children.size() == 1) return Write(*children.front());
    Begin(op);
    out_.Key("left");
    WriteBalanced(op, children.first(children.size() / 2));
    out_.Key("right");
    WriteBalanced(op, children.subspan(children.size() / 2));
    out_.EndObject();
  }

  void WriteLeaf(const Expr& leaf) {
    Begin(leaf.op);
    out_.Key("term");
    if (leaf.term.is_transformed()) {
      out_.BeginObject().Key("type").String("transform");
      out_.Key("transform").String(leaf.term.transform.ToString()).Key("term");
    }
    WriteReference(leaf.term.field_id);
    if (leaf.term.is_transformed()) out_.EndObject();
    if (leaf.test) out_.Key("condition").String(leaf.test->Text("x"));
    if (leaf.test && !leaf.test->timezone().empty()) {
      out_.Key("timezone").String(leaf.test->timezone());
    }

    const bool is_set = leaf.op == Op::kIn || leaf.op == Op::kNotIn;
    if (!leaf.values.empty()) out_.Key(is_set ? "values" : "value");
    if (is_set) out_.BeginArray();
    const format::TypePtr type = leaf.term.result_type();
    for (const Literal& value : leaf.values) {
      if (type->is_floating()) {
        out_.Double(value.real());
      } else {
        format::WriteLiteral(out_, *type, value);
      }
    }
    if (is_set) out_.EndArray();
    out_.EndObject();
  }

  void WriteReference(int32_t field_id) {
    const std::string name = names_.schema().FullName(field_id);
    const std::vector<const format::Field*> named = names_.FieldsNamed(name);
    if (named.size() == 1 && named.front()->id == field_id) {
      out_.String(name);
    } else {
      out_.BeginObject().Key("type").String("reference").Key("id").Int(field_id).EndObject();
    }
  }

  ColumnNames names_;
  JsonWriter& out_;
};

}  // namespace

void WriteExpr(const Expr& expr, const format::Schema& schema, JsonWriter& out) {
  const ExprPtr finite = RewriteLeaves(expr, WithoutInfinities);
  Writer(schema, out).Write(finite ? *finite : expr);
}

}  // namespace calve::expr

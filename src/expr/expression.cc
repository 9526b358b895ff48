#include "calve/expression.h"

#include <algorithm>

#include "base/text.h"
#include "expr/lexer.h"
#include "expr/node.h"
#include "expr/parse.h"

namespace calve {
namespace {

using expr::Constant;
using expr::Node;
using expr::NodePtr;
using expr::Op;
using Form = Node::Form;

NodePtr Leaf(Constant::Kind kind, std::string_view text, format::Int128 nanos = 0) {
  return expr::Share({.constant = {kind, std::string(text), nanos}});
}

NodePtr Branch(Node node) {
  for (const NodePtr& child : node.children) {
    if (!child->failure.ok()) return child;
    const int around = (expr::Encloses(node, *child) ? 1 : 0) + (node.form == Form::kNot ? 1 : 0);
    node.nesting = std::max(node.nesting, child->nesting + around);
  }
  if (node.nesting > expr::kMaxNesting) return expr::Share({.failure = expr::TooDeep()});
  return expr::Share(std::move(node));
}

// For a pattern whose escape character is `!`.
std::string Escaped(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c == '%' || c == '_' || c == '!') pattern += '!';
    pattern += c;
  }
  return pattern;
}

}  // namespace

Expression::Expression(std::string_view text) : node_(text.empty() ? nullptr : expr::Parse(text)) {}

Expression Expression::Always(std::optional<bool> truth) {
  if (!truth) return Expression(Leaf(Constant::Kind::kNull, ""));
  return Expression(Leaf(Constant::Kind::kBoolean, *truth ? "true" : "false"));
}

Expression Expression::And(const Expression& other) const {
  if (empty() || other.empty()) return empty() ? other : *this;
  return Expression(Branch({Form::kJunction, {node_, other.node_}, Op::kAnd}));
}

Expression Expression::Or(const Expression& other) const {
  return Expression(Branch({Form::kJunction, {node(), other.node()}, Op::kOr}));
}

Expression Expression::operator!() const {
  if (!empty() && node_->form == Form::kNot) return Expression(node_->children.front());
  return Expression(Branch({Form::kNot, {node()}}));
}

Expression Expression::IsTrue() const { return Expression(Branch({Form::kIsTrue, {node()}})); }

Status Expression::status() const { return empty() ? Status::OK() : node_->failure; }

std::string Expression::ToString() const { return empty() ? "" : expr::ToText(*node_); }

NodePtr Expression::node() const { return empty() ? Always(true).node_ : node_; }

using Value = Expression::Value;

Value::Value(std::nullptr_t) : node_(Always(std::nullopt).node_) {}
Value::Value(std::string_view text) : node_(Leaf(Constant::Kind::kString, text)) {}

Value Value::FromDouble(double number) { return Decimal(FormatReal(number)); }
Value Value::Decimal(std::string_view digits) {
  return Value(Leaf(Constant::Kind::kNumber, digits));
}
Value Value::Binary(std::string_view bytes) { return Value(Leaf(Constant::Kind::kBytes, bytes)); }
Value Value::Uuid(std::string_view bytes) {
  return bytes.size() == 16 ? Value(Leaf(Constant::Kind::kUuid, bytes)) : Binary(bytes);
}

Value Value::Date(int64_t days_since_1970) {
  const auto nanos = format::Int128{days_since_1970} * expr::kNanosPerDay;
  return Value(Leaf(Constant::Kind::kDate, "", nanos));
}

Value Value::Time(int64_t nanos_since_midnight) {
  return Value(Leaf(Constant::Kind::kTime, "", nanos_since_midnight));
}

Value Value::Timestamp(int64_t seconds, int64_t nanos, bool is_instant) {
  return Value(Leaf(is_instant ? Constant::Kind::kInstant : Constant::Kind::kLocalTimestamp, "",
                    format::Int128{seconds} * format::kNanosPerSecond + nanos));
}

Expression::Column::Column(std::string name)
    : Column(expr::Share({.form = Form::kColumn, .words = {std::move(name)}})) {}

Expression::Column Expression::Column::Field(std::string name) const {
  Node longer = *node_;
  longer.words.push_back(std::move(name));
  return Column(expr::Share(std::move(longer)));
}

Expression Expression::Column::operator==(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kEq}));
}
Expression Expression::Column::operator!=(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kNotEq}));
}
Expression Expression::Column::operator<(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kLt}));
}
Expression Expression::Column::operator<=(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kLtEq}));
}
Expression Expression::Column::operator>(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kGt}));
}
Expression Expression::Column::operator>=(const Value& value) const {
  return Expression(Branch({Form::kComparison, {node_, value.node_}, Op::kGtEq}));
}

Expression Expression::Column::Between(const Value& low, const Value& high) const {
  return *this >= low && *this <= high;
}

Expression Expression::Column::In(const std::vector<Value>& values) const {
  Node test{Form::kIn, {node_}};
  for (const Value& value : values) test.children.push_back(value.node_);
  return Expression(Branch(std::move(test)));
}

Expression Expression::Column::StartsWith(std::string_view prefix) const {
  return Like(Escaped(prefix) + '%', "!");
}
Expression Expression::Column::EndsWith(std::string_view suffix) const {
  return Like('%' + Escaped(suffix), "!");
}
Expression Expression::Column::Contains(std::string_view text) const {
  return Like('%' + Escaped(text) + '%', "!");
}

Expression Expression::Column::Like(std::string_view pattern, std::string escape) const {
  if (expr::CountCharacters(escape) > 1) {
    return Expression(expr::Share({.failure = Status::Invalid("an escape is one character")}));
  }
  return Expression(Branch({.form = Form::kLike,
                            .children = {node_, Value(pattern).node_},
                            .words = {std::move(escape)}}));
}

Expression Expression::Column::Passes(std::string name, ValueTest test) const {
  return Expression(Branch({.form = Form::kPasses,
                            .children = {node_},
                            .words = {std::move(name)},
                            .test = std::make_shared<const ValueTest>(std::move(test))}));
}

Expression Expression::Column::IsOf(std::vector<std::string> kinds) const {
  if (kinds.empty()) return Always(false);
  return Expression(Branch({.form = Form::kIsOf, .children = {node_}, .words = std::move(kinds)}));
}

Expression Expression::Column::IsNull() const {
  return Expression(Branch({Form::kIsNull, {node_}}));
}
Expression Expression::Column::IsNan() const { return Expression(Branch({Form::kIsNan, {node_}})); }

}  // namespace calve

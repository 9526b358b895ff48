#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "expr/column_name.h"
#include "expr/conversion.h"
#include "expr/path_test.h"

namespace calve::expr {
namespace {

using format::TypeId;

constexpr std::array<std::string_view, 10> kVariantKinds = {
    "boolean", "number", "string",    "binary", "uuid",
    "date",    "time",   "timestamp", "array",  "object"};

std::string KindOfType(const format::Type& type) {
  if (type.id >= TypeId::kInt && type.id <= TypeId::kDecimal) return "number";
  return type.is_timestamp() ? "timestamp" : type.ToString();
}

// A column gives a constant its type, but here the rows differ, so 5 and '5' must stay apart.
bool IsComparable(const Constant& constant, const format::Type& type, const TimeZone& zone) {
  const bool is_number = KindOfType(type) == "number";
  if (is_number != (constant.kind == Constant::Kind::kNumber)) return false;
  if (constant.kind == Constant::Kind::kString &&
      (type.id == TypeId::kBoolean || type.id == TypeId::kBinary)) {
    return false;
  }
  return Convert(constant, type, zone).ok();
}

// A test whose first child is the column `x`, and whose others are plain constants.
class TypedTest {
 public:
  TypedTest(Node test, TimeZone zone, SingleValue single_value)
      : test_(std::move(test)), zone_(std::move(zone)), single_value_(std::move(single_value)) {}

  const Node& node() const { return test_; }

  bool TakesKind(std::string_view kind) const {
    return test_.form == Node::Form::kIsNull ||
           (test_.form == Node::Form::kIsOf && std::ranges::count(test_.words, kind) > 0);
  }

  // kIsNull stands for its opposite.
  Result<Condition> On(const Term& column) const {
    const bool is_string = column.type->id == TypeId::kString;
    switch (test_.form) {
      case Node::Form::kComparison:
      case Node::Form::kIn:
        return Compared(column);
      case Node::Form::kLike:
        if (!is_string) return Condition{};
        return IsLike(column, test_.children[1]->constant, test_.words.front());
      case Node::Form::kPasses:
        if (!is_string) return Condition{};
        return PassesTest(column, test_.words.front(), test_.test, single_value_);
      case Node::Form::kIsNan:
        return IsNan(column);
      default:
        if (!TakesKind(KindOfType(*column.type))) return Condition{};
        return Condition{Predicate(Op::kNotNull, column)};
    }
  }

 private:
  Result<Condition> Compared(const Term& column) const {
    std::vector<Operand> items;
    for (const NodePtr& item : std::span(test_.children).subspan(1)) {
      const Constant& constant = item->constant;
      if (constant.kind == Constant::Kind::kNull || IsComparable(constant, *column.type, zone_)) {
        items.emplace_back(constant);
      }
    }
    if (items.empty()) return Condition{};
    if (test_.form == Node::Form::kIn) return IsIn(column, items, zone_);
    return Compare(test_.op, column, items.front(), zone_);
  }

  const Node test_;
  const TimeZone zone_;
  const SingleValue single_value_;
};

Result<Node> WithPlainOperands(const Node& test, std::span<const Operand> operands) {
  const bool is_mirrored = !std::holds_alternative<VariantPath>(operands.front());
  Node plain{.form = test.form,
             .children = {Share({.form = Node::Form::kColumn, .words = {"x"}})},
             .op = is_mirrored ? Mirrored(test.op) : test.op,
             .words = test.words,
             .test = test.test};
  const bool has_sides =
      test.form == Node::Form::kComparison || test.form == Node::Form::kIsDistinct;
  for (const Operand& other : is_mirrored ? operands.first(1) : operands.subspan(1)) {
    const auto* constant = std::get_if<Constant>(&other);
    if (constant == nullptr || constant->kind == Constant::Kind::kInterval ||
        (is_mirrored && !has_sides)) {
      return Status::NotImplemented("a variant can be compared only with a constant that it could ",
                                    "hold; a string goes in single quotes");
    }
    plain.children.push_back(Share({.constant = *constant}));
  }
  if (test.form != Node::Form::kIsOf) return plain;
  for (std::string& kind : plain.words) {
    kind = AsciiLower(kind);
    if (std::ranges::count(kVariantKinds, kind) > 0) continue;
    return Status::Invalid(fmt::format("a variant holds no '{}'; the kinds are {}", kind,
                                       fmt::join(kVariantKinds, ", ")));
  }
  return plain;
}

// The rows for which the test is true, or those for which it is false.
ExprPtr PathLeaf(const VariantPath& path, const std::shared_ptr<const TypedTest>& test, bool truth,
                 const std::string& timezone) {
  PathTest::Parts parts{.keys = path.keys,
                        .passes_arrays = test->TakesKind("array"),
                        .passes_objects = test->TakesKind("object"),
                        .before = truth ? "" : "NOT ",
                        .timezone = timezone};
  parts.for_type = [test, truth](const Term& column) {
    const Condition condition = test->On(column).ValueOr(Condition{});
    return truth ? condition.is_true : condition.is_false;
  };
  for (const std::string& key : path.keys) parts.after += "." + QuotedPart(key);
  const Node& node = test->node();
  parts.after += node.form == Node::Form::kIsNull ? " IS NOT NULL" : ToText(node).substr(1);
  return Passing(Op::kPasses, path.variant, std::make_shared<PathTest>(std::move(parts)));
}

}  // namespace

Result<Condition> TestPath(const Node& test, std::span<const Operand> operands,
                           const TimeZone& zone, const std::string& timezone,
                           const SingleValue& single_value) {
  using enum Node::Form;
  ARROW_ASSIGN_OR_RAISE(Node plain, WithPlainOperands(test, operands));
  const auto& path =
      std::get<VariantPath>(operands[std::holds_alternative<VariantPath>(operands[0]) ? 0 : 1]);
  if (path.keys.size() > format::kMaxVariantDepth) return Status::Invalid("the path is too long");
  if (test.form == kIn && operands.size() == 1) return Condition::Known(False());
  if (test.form == kIsDistinct) {
    const bool is_from_null = plain.children[1]->constant.kind == Constant::Kind::kNull;
    plain.form = is_from_null ? kIsNull : kComparison;
    plain.op = Op::kEq;
  }
  const auto typed = std::make_shared<const TypedTest>(std::move(plain), zone, single_value);
  const Node::Form form = typed->node().form;
  // A fault of a pattern shows here, and so in no row.
  ARROW_RETURN_NOT_OK(typed->On({.type = format::Primitive(TypeId::kString)}));

  // A variant's own null is a value, but one under a key is none.
  const ExprPtr is_true = form == kIsNull && path.keys.empty()
                              ? Predicate(Op::kNotNull, path.variant)
                              : PathLeaf(path, typed, true, timezone);
  if (form != kIsNull && form != kIsNan && form != kIsOf && test.form != kIsDistinct) {
    return Condition{is_true, PathLeaf(path, typed, false, timezone)};
  }
  const Condition known = Condition::Known(is_true);
  return (form == kIsNull) != (test.form == kIsDistinct) ? known.Negated() : known;
}

}  // namespace calve::expr

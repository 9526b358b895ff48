#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "expr/column_name.h"
#include "expr/expr.h"
#include "expr/leaf_test.h"
#include "expr/lexer.h"
#include "expr/node.h"
#include "format/literal_text.h"

namespace calve::expr {
namespace {

using format::TypeId;

constexpr size_t kMaxShownItems = 20;

// In the order of Op.
constexpr std::array<std::string_view, static_cast<size_t>(Op::kNotStartsWith) + 1> kSpellings = {
    "TRUE",   "FALSE",      " AND ", " OR ",   "IS NULL",     "IS NOT NULL",
    "IS NAN", "IS NOT NAN", "<",     "<=",     ">",           ">=",
    "=",      "!=",         "IN",    "NOT IN", "STARTS WITH", "NOT STARTS WITH"};

std::string ValueText(const format::Type& type, const format::Literal& value) {
  std::string text = format::LiteralToText(type, value);
  if (type.id >= TypeId::kBoolean && type.id <= TypeId::kDecimal) return text;
  const bool hex = type.id == TypeId::kFixed || type.id == TypeId::kBinary;
  return fmt::format("{}{}", hex ? "X" : "", Quote(text, '\''));
}

template <typename Items, typename Show>
std::string Joined(const Items& items, std::string_view separator, const Show& show,
                   size_t most = SIZE_MAX) {
  const size_t shown = std::min(items.size(), most);
  std::string text;
  for (size_t i = 0; i < shown; ++i) text.append(i == 0 ? "" : separator).append(show(items[i]));
  if (shown < items.size()) text += fmt::format("{}... {} more", separator, items.size() - shown);
  return text;
}

std::string ConstantText(const Constant& constant) {
  using enum Constant::Kind;
  const format::Int128 clock = format::FloorMod(constant.nanos, kNanosPerDay);
  const auto day = [&] {
    return format::FormatDate(static_cast<int64_t>((constant.nanos - clock) / kNanosPerDay));
  };
  const auto time = [&] {
    const std::string moment = format::FormatTimestamp(*format::Primitive(TypeId::kTimestampNs),
                                                       static_cast<int64_t>(clock));
    return moment.substr(moment.find('T') + 1);
  };
  const std::string& text = constant.text;
  switch (constant.kind) {
    case kNull:
      return "NULL";
    case kBoolean:
      return text == "true" ? "TRUE" : "FALSE";
    case kBytes:
      return fmt::format("X'{}'", format::FormatHex(text));
    case kUuid:
      return fmt::format("UUID '{}'", format::FormatUuid(text));
    case kTime:
      // One outside the day has no text, and must not pass for one within it.
      return fmt::format("TIME '{}'", clock == constant.nanos ? time() : day() + " " + time());
    case kDate:
      return fmt::format("DATE '{}'", day());
    case kLocalTimestamp:
      return fmt::format("TIMESTAMP '{} {}'", day(), time());
    case kInstant:
      return fmt::format("TIMESTAMPTZ '{} {}+00:00'", day(), time());
    case kNumber:
      // In a variant, a bare string is never a number.
      if (IsNumber(text.substr(text.starts_with('-') ? 1 : 0))) return text;
      return "NUMBER " + Quote(text, '\'');
    default:
      return Quote(text, '\'');
  }
}

std::string PartText(const Node& parent, const Node& child) {
  std::string text = ToText(child);
  if (!Encloses(parent, child)) return text;
  const bool may_end_in_comment = child.form == Node::Form::kText && text.find("--") != text.npos;
  return fmt::format("({}{})", text, may_end_in_comment ? "\n" : "");
}

}  // namespace

std::string ToText(const Node& node) {
  using enum Node::Form;
  const auto part = [&](const auto& child) { return PartText(node, *child); };
  const std::vector<NodePtr>& children = node.children;
  const std::string_view spelling = kSpellings[static_cast<size_t>(node.op)];
  switch (node.form) {
    case kText:
      return node.words.front();
    case kColumn:
      return Joined(node.words, ".", QuotedPart);
    case kJunction:
      return Joined(OperandsOf(node), spelling, part);
    case kNot:
      return "NOT " + part(children[0]);
    case kComparison:
      return fmt::format("{} {} {}", part(children[0]), spelling, part(children[1]));
    case kIn:
      return fmt::format("{} IN ({})", part(children[0]),
                         Joined(std::span(children).subspan(1), ", ", part));
    case kLike:
      return fmt::format("{} LIKE {} ESCAPE {}", part(children[0]), part(children[1]),
                         Quote(node.words.front(), '\''));
    case kPasses:
      return part(children[0]) + " PASSES " + Quote(node.words.front(), '\'');
    case kIsOf:
      return fmt::format("{} IS OF ({})", part(children[0]), Joined(node.words, ", ", QuotedPart));
    case kIsNull:
      return part(children[0]) + " IS NULL";
    case kIsNan:
      return part(children[0]) + " IS NAN";
    case kIsTrue:
      return part(children[0]) + " IS TRUE";
    default:
      // No parser takes the text of a failure for a filter.
      return node.failure.ok() ? ConstantText(node.constant) : "<" + node.failure.message() + ">";
  }
}

std::string ToString(const Expr& expr, const format::Schema& schema) {
  if (expr.test) {
    const std::string text = expr.test->Text(QuotedName(expr.term.field_id, schema));
    return expr.op == Op::kPasses ? text : fmt::format("({}) IS NOT TRUE", text);
  }
  const std::string_view spelling = kSpellings[static_cast<size_t>(expr.op)];
  if (expr.is_constant()) return std::string(spelling);
  if (expr.is_junction()) {
    const auto part = [&](const ExprPtr& child) {
      const std::string text = ToString(*child, schema);
      return child->is_junction() ? fmt::format("({})", text) : text;
    };
    return Joined(expr.children, spelling, part, kMaxShownItems);
  }
  std::string name = QuotedName(expr.term.field_id, schema);
  if (name.empty()) name = fmt::format("#{}", expr.term.field_id);
  if (expr.term.is_transformed())
    name = fmt::format("{}({})", expr.term.transform.ToString(), name);
  if (expr.values.empty()) return fmt::format("{} {}", name, spelling);
  const format::TypePtr type = expr.term.result_type();
  const auto value_text = [&](const format::Literal& value) { return ValueText(*type, value); };
  const std::string values = Joined(expr.values, ", ", value_text, kMaxShownItems);
  if (expr.values.size() == 1) return fmt::format("{} {} {}", name, spelling, values);
  return fmt::format("{} {} ({})", name, spelling, values);
}

}  // namespace calve::expr

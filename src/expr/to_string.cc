#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "expr/column_name.h"
#include "expr/expr.h"
#include "expr/lexer.h"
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

template <typename Item, typename Show>
std::string Listed(const std::vector<Item>& items, std::string_view separator, const Show& show) {
  const size_t shown = std::min(items.size(), kMaxShownItems);
  std::string text = show(items.front());
  for (size_t i = 1; i < shown; ++i) text.append(separator).append(show(items[i]));
  if (shown < items.size()) text += fmt::format("{}... {} more", separator, items.size() - shown);
  return text;
}

}  // namespace

std::string ToString(const Expr& expr, const format::Schema& schema) {
  const std::string_view spelling = kSpellings[static_cast<size_t>(expr.op)];
  if (expr.is_constant()) return std::string(spelling);
  if (expr.is_junction()) {
    return Listed(expr.children, spelling, [&](const ExprPtr& child) {
      const std::string text = ToString(*child, schema);
      return child->is_junction() ? fmt::format("({})", text) : text;
    });
  }
  std::string name = QuotedName(expr.term.field_id, schema);
  if (name.empty()) name = fmt::format("#{}", expr.term.field_id);
  if (expr.term.is_transformed())
    name = fmt::format("{}({})", expr.term.transform.ToString(), name);
  if (expr.values.empty()) return fmt::format("{} {}", name, spelling);
  const format::TypePtr type = expr.term.result_type();
  const std::string values = Listed(
      expr.values, ", ", [&](const format::Literal& value) { return ValueText(*type, value); });
  if (expr.values.size() == 1) return fmt::format("{} {} {}", name, spelling, values);
  return fmt::format("{} {} ({})", name, spelling, values);
}

}  // namespace calve::expr

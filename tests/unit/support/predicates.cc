#include "support/predicates.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expr/parse.h"
#include "format/literal_text.h"
#include "format/spec_json.h"
#include "format/time_units.h"
#include "support/results.h"

namespace calve::test {
namespace {

using expr::ExprPtr;
using expr::Op;
using format::Literal;
using format::TypeId;

constexpr size_t kPrimitiveColumns = 15;

constexpr std::string_view kSchemaJson = R"json({"type": "struct", "fields": [
  {"id": 1, "name": "b", "required": false, "type": "boolean"},
  {"id": 2, "name": "i", "required": false, "type": "int"},
  {"id": 3, "name": "l", "required": false, "type": "long"},
  {"id": 4, "name": "f", "required": false, "type": "float"},
  {"id": 5, "name": "d", "required": false, "type": "double"},
  {"id": 6, "name": "dec", "required": false, "type": "decimal(9,2)"},
  {"id": 7, "name": "date", "required": false, "type": "date"},
  {"id": 8, "name": "time", "required": false, "type": "time"},
  {"id": 9, "name": "ts", "required": false, "type": "timestamp"},
  {"id": 10, "name": "tz", "required": false, "type": "timestamptz"},
  {"id": 11, "name": "ns", "required": false, "type": "timestamp_ns"},
  {"id": 12, "name": "s", "required": false, "type": "string"},
  {"id": 13, "name": "uuid", "required": false, "type": "uuid"},
  {"id": 14, "name": "fix", "required": false, "type": "fixed[2]"},
  {"id": 15, "name": "bin", "required": false, "type": "binary"},
  {"id": 16, "name": "nothing", "required": false, "type": "unknown"},
  {"id": 17, "name": "p", "required": false, "type": {"type": "struct", "fields": [
    {"id": 30, "name": "x", "required": true, "type": "int"},
    {"id": 31, "name": "height", "required": false, "type": "int"}]}},
  {"id": 18, "name": "list", "required": false,
   "type": {"type": "list", "element-id": 32, "element-required": false, "element": "int"}},
  {"id": 19, "name": "map", "required": false, "type": {"type": "map", "key-id": 33,
   "key": "string", "value-id": 34, "value-required": false, "value": "int"}},
  {"id": 20, "name": "p.x", "required": false, "type": "int"},
  {"id": 21, "name": "q.y", "required": false, "type": "int"},
  {"id": 22, "name": "two \"words\"", "required": false, "type": "int"},
  {"id": 23, "name": "Case", "required": false, "type": "int"},
  {"id": 24, "name": "CASE", "required": false, "type": "int"},
  {"id": 25, "name": "wide", "required": false, "type": "decimal(38,38)"},
  {"id": 2147483645, "name": "_pos", "required": true, "type": "long"}]})json";

}  // namespace

const format::Schema& EveryType() {
  static const format::SchemaPtr kSchema =
      format::SchemaFromJson(JsonDocument::Parse(kSchemaJson).ValueOrDie().root()).ValueOrDie();
  return *kSchema;
}

expr::Term TermOf(std::string_view column, std::string_view transform) {
  const format::Field* field = Ok(expr::ResolveColumn(column, EveryType()));
  return {field->id, field->type, format::Transform::Parse(transform)};
}

Literal ValueOf(std::string_view column, std::string_view text) {
  if (text == "null") return {};
  std::optional<Literal> value = format::LiteralFromText(*TermOf(column).type, text);
  if (!value) throw std::invalid_argument(std::string(text));
  return *value;
}

ExprPtr Filter(std::string_view text) { return Ok(ParseFilter(text, EveryType())); }

std::string Text(const ExprPtr& predicate) { return ToString(*predicate, EveryType()); }

bool Matches(const expr::Expr& predicate, const std::function<Literal(int32_t)>& value_of) {
  const auto matches = [&](const ExprPtr& child) { return Matches(*child, value_of); };
  if (predicate.op == Op::kAnd) return std::ranges::all_of(predicate.children, matches);
  if (predicate.op == Op::kOr) return std::ranges::any_of(predicate.children, matches);
  if (predicate.is_constant()) return predicate.op == Op::kTrue;
  return Holds(predicate, value_of(predicate.term.field_id));
}

bool Matches(const expr::Expr& predicate, const Literal& value) {
  return Matches(predicate, [&](int32_t) { return value; });
}

const format::Field& RandomPredicates::Column() {
  return EveryType().fields()[Below(kPrimitiveColumns)];
}

int64_t RandomPredicates::Near(const std::vector<int64_t>& centres) {
  return centres[Below(centres.size())] + (static_cast<int64_t>(Below(5)) - 2);
}

std::string RandomPredicates::Letters(const std::vector<std::string_view>& alphabet, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += alphabet[Below(alphabet.size())];
  return text;
}

Literal RandomPredicates::Value(const format::Type& type) {
  if (Below(8) == 0) return {};
  if (type.id == TypeId::kDate || type.is_timestamp()) {
    const std::vector<int64_t> days = {-730, -365, -61, -31, -1, 0, 1, 31, 365, 19723};
    if (type.id == TypeId::kDate) return Literal::Integer(Near(days));
    const int64_t hours = days[Below(days.size())] * 24 + static_cast<int64_t>(Below(3)) - 1;
    return Literal::Integer(Near({hours * format::kSecondsPerHour * UnitsPerSecond(type)}));
  }
  if (type.is_floating()) {
    const double most = type.id == TypeId::kFloat ? std::numeric_limits<float>::max()
                                                  : std::numeric_limits<double>::max();
    const std::vector<double> sizes = {
        0, std::numeric_limits<float>::denorm_min(), 0.1F, 1, 2.5, most, HUGE_VAL, NAN};
    return Literal::Real(sizes[Below(sizes.size())] * (Below(2) == 0 ? 1 : -1));
  }
  constexpr int64_t kMostInt = std::numeric_limits<int32_t>::max();
  constexpr int64_t kMostLong = std::numeric_limits<int64_t>::max();
  const std::vector<std::string_view> bytes = {{"\0", 1}, "\x7f", "\x80", "\xff"};
  switch (type.id) {
    case TypeId::kBoolean:
      return Literal::Boolean(Below(2) == 0);
    case TypeId::kInt:
      return Literal::Integer(Near({-kMostInt + 1, -10, 0, 10, kMostInt - 2}));
    case TypeId::kLong:
      return Literal::Integer(Near({-kMostLong + 1, -kMostInt, -10, 0, 10, kMostLong - 2}));
    case TypeId::kDecimal:
      return Literal::Decimal(Near({-999'999'997, -500, 0, 10, 999'999'997}));
    case TypeId::kTime:
      return Literal::Integer(Near({2, 43'200'000'000}));
    case TypeId::kString:
      return Literal::Bytes(Letters({"a", "b", "é"}, Below(4)));
    case TypeId::kUuid:
      return Literal::Bytes(Letters(bytes, 1) + "1234567" + Letters(bytes, 1) + "1234567");
    default:
      return Literal::Bytes(Letters(bytes, type.id == TypeId::kFixed ? 2 : Below(4)));
  }
}

format::Transform RandomPredicates::Transform(const format::Type& type) {
  const std::vector<std::string_view> names = {"identity",    "bucket[3]",    "truncate[1]",
                                               "truncate[2]", "truncate[10]", "year",
                                               "month",       "day",          "hour"};
  for (;;) {
    format::Transform transform = format::Transform::Parse(names[Below(names.size())]);
    if (transform.AppliesTo(type)) return transform;
  }
}

ExprPtr RandomPredicates::Leaf(const format::Field& column) {
  expr::Term term{column.id, column.type};
  if (Below(5) == 0) term.transform = Transform(*column.type);
  const Op last = term.result_type()->id == TypeId::kString ? Op::kNotStartsWith : Op::kNotIn;
  const auto first = static_cast<size_t>(Op::kIsNull);
  const auto op = static_cast<Op>(first + Below(static_cast<size_t>(last) - first + 1));
  const size_t count = op < Op::kLt                        ? 0
                       : op == Op::kIn || op == Op::kNotIn ? Below(Below(2) == 0 ? 5 : 40)
                                                           : 1;
  std::vector<Literal> values(count);
  for (Literal& value : values) value = term.transform.Apply(*term.type, Value(*term.type));
  return expr::Predicate(op, std::move(term), std::move(values));
}

ExprPtr RandomPredicates::Predicate(const std::vector<const format::Field*>& columns, int depth) {
  const size_t shape = depth == 0 ? 0 : Below(5);
  if (shape < 2) return Leaf(*columns[Below(columns.size())]);
  if (shape == 2) return expr::Not(Predicate(columns, depth - 1));
  std::vector<ExprPtr> children = {Predicate(columns, depth - 1), Predicate(columns, depth - 1)};
  return shape == 3 ? expr::And(std::move(children)) : expr::Or(std::move(children));
}

}  // namespace calve::test

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "expr/column_name.h"
#include "expr/conversion.h"
#include "expr/expr_json.h"
#include "expr/parse.h"

// JsonDocument limits the nesting, and so the recursion here.
namespace calve::expr {
namespace {

using format::TypeId;
using Kind = Constant::Kind;

// The same kind of failure, after the path of `json`.
Status At(const Json& json, const Status& failure) {
  return failure.WithMessage(json.Error(failure.message()).message());
}

template <typename T>
Result<T> At(const Json& json, Result<T> result) {
  if (!result.ok()) return At(json, result.status());
  return result;
}

// The data type that a literal or a set gives itself, or else `inherited`.
std::string_view DeclaredType(const Json& json, std::string_view inherited) {
  const std::optional<Json> type = json.Find("data-type");
  return type && type->is_string() ? *type->AsString() : inherited;
}

// In lower case, with hyphens.
Result<std::string> TypeOf(const Json& json) {
  std::string_view spelling;
  ARROW_RETURN_NOT_OK(json.Read("type", spelling));
  std::string type = AsciiLower(spelling);
  std::ranges::replace(type, '_', '-');
  return type;
}

bool IsLiteral(const Json& json) {
  return !json.is_object() || TypeOf(json).ValueOr("") == "literal";
}

Result<Term> ParseTerm(const Json& json, ColumnNames& names);

Result<Term> ParseName(const Json& json, ColumnNames& names) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view name, json.AsString());
  const std::vector<const format::Field*> fields = names.FieldsNamed(name);
  if (fields.size() == 1) return At(json, TermFor(*fields.front(), names.schema()));
  return json.Error(fmt::format("{} field of the schema is named '{}'",
                                fields.empty() ? "no" : "more than one", name));
}

Result<Term> ParseReference(const Json& json, ColumnNames& names) {
  if (const std::optional<Json> id_json = json.Find("id")) {
    ARROW_ASSIGN_OR_RAISE(const int32_t id, id_json->AsInt32());
    const format::Field* field = names.schema().Find(id);
    if (field == nullptr)
      return id_json->Error(fmt::format("no field of the schema has id {}", id));
    return At(json, TermFor(*field, names.schema()));
  }
  ARROW_ASSIGN_OR_RAISE(const Json name, json.Get(json.Has("term") ? "term" : "name"));
  return ParseName(name, names);
}

Result<Term> Transformed(const Json& json, std::string_view spelling, const Json& source,
                         ColumnNames& names) {
  format::Transform transform = format::Transform::Parse(spelling);
  if (transform.kind == format::Transform::Kind::kUnknown) {
    return At(json, Status::NotImplemented("the function '", spelling, "' is not supported"));
  }
  ARROW_ASSIGN_OR_RAISE(Term term, ParseTerm(source, names));
  if (transform.kind == format::Transform::Kind::kIdentity) return term;
  if (term.is_transformed()) {
    return At(json, Status::NotImplemented("a transform of a transform is not supported"));
  }
  if (!transform.AppliesTo(*term.type)) {
    return json.Error(fmt::format("{} does not apply to {}", spelling, term.type->ToString()));
  }
  term.transform = std::move(transform);
  return term;
}

// The function's name, with a catalog and namespaces unless it is one of the spec's own.
Result<std::string> FunctionName(const Json& json) {
  if (json.is_string()) return std::string(*json.AsString());
  std::string name;
  ARROW_RETURN_NOT_OK(json.ReadOptional("catalog", name));
  if (name == "iceberg_functions") name.clear();
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> parts,
                        json.is_object() ? json.GetArray("identifier") : json.AsArray());
  for (const Json& part : parts) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view text, part.AsString());
    name.append(name.empty() ? "" : ".").append(text);
  }
  return name;
}

Result<Term> ParseApply(const Json& json, ColumnNames& names) {
  ARROW_ASSIGN_OR_RAISE(const Json function, json.Get("function"));
  ARROW_ASSIGN_OR_RAISE(std::string spelling, FunctionName(function));
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> arguments, json.GetArray("arguments"));
  if (arguments.size() == 2 && (spelling == "bucket" || spelling == "truncate")) {
    ARROW_ASSIGN_OR_RAISE(const int32_t parameter,
                          arguments[0].Find("value").value_or(arguments[0]).AsInt32());
    spelling += fmt::format("[{}]", parameter);
  } else if (arguments.size() != 1 || !arguments[0].is_object()) {
    return At(json, Status::NotImplemented("this call of '", spelling, "' is not supported"));
  }
  if (IsLiteral(arguments.back())) return arguments.back().Error("expected a reference");
  return Transformed(function, spelling, arguments.back(), names);
}

Result<Term> ParseTerm(const Json& json, ColumnNames& names) {
  if (json.is_string()) return ParseName(json, names);
  ARROW_ASSIGN_OR_RAISE(const std::string type, TypeOf(json));
  if (type == "reference") return ParseReference(json, names);
  if (type == "apply") return ParseApply(json, names);
  if (type != "transform") return json.Error("expected a reference or a transform of one");
  std::string_view spelling;
  ARROW_RETURN_NOT_OK(json.Read("transform", spelling));
  ARROW_ASSIGN_OR_RAISE(const Json source, json.Get("term"));
  return Transformed(json, spelling, source, names);
}

// Truncation rounds down, and so can leave the range of the field's own type.
format::TypePtr LiteralType(const Term& term) {
  if (term.transform.kind == format::Transform::Kind::kTruncate) {
    if (term.type->id == TypeId::kInt) return format::Primitive(TypeId::kLong);
    if (term.type->id == TypeId::kDecimal) return format::DecimalType(38, term.type->scale);
  }
  return term.result_type();
}

// `declared` is the literal's own data type, or empty.
Result<Constant> ParseConstant(const Json& json, const format::Type& type,
                               std::string_view declared) {
  if (json.is_bool()) return Constant{Kind::kBoolean, *json.AsBool() ? "true" : "false"};
  if (json.is_string()) {
    const std::string_view text = *json.AsString();
    const bool hex = declared.empty() ? type.id == TypeId::kBinary || type.id == TypeId::kFixed
                                      : declared == "binary" || declared.starts_with("fixed");
    if (hex) return At(json, ReadConstant(Kind::kBytes, text));
    return Constant{Kind::kString, std::string(text)};
  }
  if (!json.is_number()) return json.Error("expected a string, a number or a boolean");
  int64_t integer = 0;
  const bool is_exact = json.is_integer() && json.AsInt64().Value(&integer).ok();
  if (is_exact) {
    // Java counts days for a date, and microseconds for all else, nanosecond types included.
    const format::Int128 count = integer;
    if (type.id == TypeId::kDate) return Constant{Kind::kDate, {}, count * kNanosPerDay};
    if (type.id == TypeId::kTime) return Constant{Kind::kTime, {}, count * kNanosPerMicro};
    if (type.is_timestamp()) return Constant{Kind::kInstant, {}, count * kNanosPerMicro};
  }
  if (type.id == TypeId::kString || type.id == TypeId::kBoolean) {
    return json.Error(fmt::format("cannot compare {} with a number", type.ToString()));
  }
  if (is_exact) return Constant{Kind::kNumber, std::to_string(integer)};
  return Constant{Kind::kNumber, FormatReal(*json.AsDouble())};
}

Result<Converted> ParseLiteral(const Json& json, const format::Type& type,
                               std::string_view declared) {
  if (json.is_object()) {
    if (!IsLiteral(json)) {
      return At(json, Status::NotImplemented("only a comparison with a literal is supported"));
    }
    ARROW_ASSIGN_OR_RAISE(const Json value, json.Get("value"));
    return ParseLiteral(value, type, DeclaredType(json, declared));
  }
  ARROW_ASSIGN_OR_RAISE(const Constant constant, ParseConstant(json, type, declared));
  const bool widens = declared == "float" && type.id == TypeId::kDouble;
  ARROW_ASSIGN_OR_RAISE(
      Converted converted,
      At(json, Convert(constant, widens ? *format::Primitive(TypeId::kFloat) : type, {})));
  if (converted.value.is_nan()) return json.Error("NaN cannot be compared; use is-nan");
  return converted;
}

Result<ExprPtr> ParseSet(const Term& term, const Json& json) {
  ARROW_ASSIGN_OR_RAISE(const Json values, json.Get("values"));
  ARROW_ASSIGN_OR_RAISE(const Json list, values.is_object() ? values.Get("values") : values);
  ARROW_ASSIGN_OR_RAISE(const std::vector<Json> items, list.AsArray());
  const std::string_view declared = DeclaredType(values, {});
  const format::TypePtr type = LiteralType(term);
  std::vector<Converted> members;
  for (const Json& item : items) {
    ARROW_ASSIGN_OR_RAISE(members.emplace_back(), ParseLiteral(item, *type, declared));
  }
  return Membership(term, members);
}

Result<ExprPtr> ParseComparison(Op op, const Json& json, ColumnNames& names) {
  const bool has_term = json.Has("term");
  ARROW_ASSIGN_OR_RAISE(Json subject, json.Get(has_term ? "term" : "left"));
  ARROW_ASSIGN_OR_RAISE(Json literal, json.Get(has_term ? "value" : "right"));
  if (!has_term && IsLiteral(subject)) {
    if (IsLiteral(literal) || op == Op::kStartsWith) {
      return At(subject, Status::NotImplemented("only a test of a field is supported"));
    }
    std::swap(subject, literal);
    op = Mirrored(op);
  }
  ARROW_ASSIGN_OR_RAISE(const Term term, ParseTerm(subject, names));
  const format::TypePtr type = LiteralType(term);
  if (op == Op::kStartsWith && type->id != TypeId::kString) {
    return subject.Error(fmt::format("only a string has a prefix, not {}", type->ToString()));
  }
  ARROW_ASSIGN_OR_RAISE(const Converted value, ParseLiteral(literal, *type, {}));
  return Comparison(op, term, value);
}

Result<ExprPtr> ParseCondition(const Json& json, ColumnNames& names) {
  ARROW_ASSIGN_OR_RAISE(const Json subject, json.Get("term"));
  ARROW_ASSIGN_OR_RAISE(const Term term, ParseTerm(subject, names));
  if (term.is_transformed()) return subject.Error("expected a reference");
  std::string_view condition;
  ParseOptions options;
  ARROW_RETURN_NOT_OK(json.Read("condition", condition));
  ARROW_RETURN_NOT_OK(json.ReadOptional("timezone", options.timezone));
  ARROW_ASSIGN_OR_RAISE(const auto alone, format::Schema::Make({{term.field_id, "x", term.type}}));
  return At(json, Bind(*Parse(condition), *alone, options));
}

// `op` is not negative.
Result<ExprPtr> ParseLeaf(Op op, const Json& json, ColumnNames& names) {
  if (op == Op::kPasses) return ParseCondition(json, names);
  const bool is_unary = op == Op::kIsNull || op == Op::kIsNan;
  if (op != Op::kIn && json.Has("values")) return json.Error("this predicate takes no 'values'");
  if (!is_unary && op != Op::kIn) return ParseComparison(op, json, names);
  if (json.Has("value")) return json.Error("this predicate takes no 'value'");
  const bool has_child = json.Has("child") && !json.Has("term");
  ARROW_ASSIGN_OR_RAISE(const Json subject, json.Get(has_child ? "child" : "term"));
  if (has_child && IsLiteral(subject)) {
    return At(subject, Status::NotImplemented("only a test of a field is supported"));
  }
  ARROW_ASSIGN_OR_RAISE(const Term term, ParseTerm(subject, names));
  return is_unary ? Predicate(op, term) : ParseSet(term, json);
}

// Negation travels down to the leaves, so that each is complemented once at most.
Result<ExprPtr> ParsePredicate(const Json& json, ColumnNames& names, bool negated) {
  if (json.is_bool()) return Always(*json.AsBool() != negated);
  ARROW_ASSIGN_OR_RAISE(const std::string type, TypeOf(json));
  if (type == "literal") {
    ARROW_ASSIGN_OR_RAISE(const Json value, json.Get("value"));
    ARROW_ASSIGN_OR_RAISE(const bool outcome, value.AsBool());
    return Always(outcome != negated);
  }
  if (type == "not") {
    ARROW_ASSIGN_OR_RAISE(const Json child, json.Get("child"));
    return ParsePredicate(child, names, !negated);
  }
  const auto index = std::ranges::find(kJsonOpNames, type) - kJsonOpNames.begin();
  if (index == std::ssize(kJsonOpNames))
    return json.Error(fmt::format("unknown predicate '{}'", type));
  const auto op = static_cast<Op>(index);
  if (op == Op::kTrue || op == Op::kFalse) return Always((op == Op::kTrue) != negated);
  if (op == Op::kAnd || op == Op::kOr) {
    std::vector<ExprPtr> children;
    for (const std::string_view side : {"left", "right"}) {
      ARROW_ASSIGN_OR_RAISE(const Json child, json.Get(side));
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), ParsePredicate(child, names, negated));
    }
    return Junction(negated ? Opposite(op) : op, std::move(children));
  }
  ARROW_ASSIGN_OR_RAISE(const ExprPtr leaf,
                        ParseLeaf(IsNegative(op) ? Opposite(op) : op, json, names));
  return IsNegative(op) != negated ? Not(leaf) : leaf;
}

}  // namespace

Result<ExprPtr> ParseExpr(const Json& json, const format::Schema& schema) {
  ColumnNames names(schema);
  return ParsePredicate(json, names, false);
}

}  // namespace calve::expr

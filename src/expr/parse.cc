#include "expr/parse.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "expr/column_name.h"
#include "expr/lexer.h"
#include "expr/sql_logic.h"

namespace calve::expr {
namespace {

using format::Int128;
using Kind = Constant::Kind;

constexpr int kMaxNesting = 128;

constexpr std::pair<std::string_view, Op> kComparisons[] = {
    {"=", Op::kEq}, {"==", Op::kEq},   {"!=", Op::kNotEq}, {"<>", Op::kNotEq},
    {"<", Op::kLt}, {"<=", Op::kLtEq}, {">", Op::kGt},     {">=", Op::kGtEq}};

// These are keywords only before a string, so that columns may have their names.
constexpr std::pair<std::string_view, Kind> kTypedStrings[] = {
    {"date", Kind::kDate},           {"time", Kind::kTime}, {"timestamp", Kind::kLocalTimestamp},
    {"timestamptz", Kind::kInstant}, {"uuid", Kind::kUuid}, {"x", Kind::kBytes}};

Constant Now(const ParseOptions& options) {
  return {.kind = Kind::kInstant, .nanos = Int128{options.now_micros} * kNanosPerMicro};
}

// Recursive descent, one method for each level of precedence, binding as it goes.
class Parser {
 public:
  Parser(std::string_view text, std::vector<Token> tokens, const format::Schema& schema,
         TimeZone zone, Constant now)
      : text_(text),
        tokens_(std::move(tokens)),
        names_(schema),
        zone_(std::move(zone)),
        now_(std::move(now)) {}

  Result<ExprPtr> Filter() {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const Operand whole, Chain(Op::kOr));
    if (Peek().kind != Token::Kind::kEnd) return Expected("an operator or the end of the filter");
    ARROW_ASSIGN_OR_RAISE(const Condition condition, At(start, AsCondition(whole)));
    return condition.is_true;
  }

 private:
  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Next() { return tokens_[next_++]; }

  bool Take(std::string_view spelling) {
    const bool found = Peek().Is(spelling);
    if (found) ++next_;
    return found;
  }

  Status Fail(const Token& place, const Status& failure) const {
    return PointAt(text_, place.offset, failure);
  }
  Status Expected(std::string_view what) const {
    return Fail(Peek(), Status::Invalid("expected ", what));
  }

  template <typename T>
  Result<T> At(const Token& place, Result<T> result) const {
    if (!result.ok()) return Fail(place, result.status());
    return result;
  }

  Result<Operand> Nested(Result<Operand> (Parser::*parse)()) {
    if (++depth_ > kMaxNesting) {
      return Fail(Peek(), Status::Invalid("the filter is nested more than ", kMaxNesting, " deep"));
    }
    Result<Operand> operand = (this->*parse)();
    --depth_;
    return operand;
  }

  // Operands joined by OR, or by AND.
  Result<Operand> Chain(Op op) {
    const std::string_view word = op == Op::kOr ? "or" : "and";
    std::vector<Condition> conditions;
    do {
      const Token& start = Peek();
      ARROW_ASSIGN_OR_RAISE(Operand operand, op == Op::kOr ? Chain(Op::kAnd) : Negation());
      if (conditions.empty() && !Peek().Is(word)) return operand;
      ARROW_ASSIGN_OR_RAISE(conditions.emplace_back(), At(start, AsCondition(operand)));
    } while (Take(word));
    return Join(op, conditions);
  }

  Result<Operand> Negation() {
    if (!Take("not")) return Test();
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const Operand operand, Nested(&Parser::Negation));
    ARROW_ASSIGN_OR_RAISE(const Condition condition, At(start, AsCondition(operand)));
    return condition.Negated();
  }

  Result<Operand> Test() {
    ARROW_ASSIGN_OR_RAISE(Operand subject, Sum());
    const auto* comparison = std::ranges::find_if(
        kComparisons, [&](const auto& entry) { return Peek().Is(entry.first); });
    if (comparison != std::end(kComparisons)) {
      Next();
      ARROW_ASSIGN_OR_RAISE(subject, CompareWithNext(comparison->second, subject));
    } else if (const bool negated = Take("not");
               negated || Peek().Is("in") || Peek().Is("between") || Peek().Is("like")) {
      ARROW_ASSIGN_OR_RAISE(const Condition condition, KeywordTest(subject));
      subject = negated ? condition.Negated() : condition;
    }
    if (!Take("is")) return subject;
    const bool negated = Take("not");
    ARROW_ASSIGN_OR_RAISE(const Condition condition, IsTest(subject));
    return negated ? condition.Negated() : condition;
  }

  Result<Condition> CompareWithNext(Op op, const Operand& left) {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const Operand right, Sum());
    return At(start, Compare(op, left, right, zone_));
  }

  Result<Condition> KeywordTest(const Operand& subject) {
    if (Take("in")) return In(subject);
    if (Take("like")) return Like(subject);
    if (!Take("between")) return Expected("IN, BETWEEN or LIKE");
    ARROW_ASSIGN_OR_RAISE(const Condition low, CompareWithNext(Op::kGtEq, subject));
    if (!Take("and")) return Expected("AND");
    ARROW_ASSIGN_OR_RAISE(const Condition high, CompareWithNext(Op::kLtEq, subject));
    return Join(Op::kAnd, std::vector{low, high});
  }

  Result<Condition> In(const Operand& subject) {
    const Token& start = Peek();
    if (!Take("(")) return Expected("a list in parentheses");
    std::vector<Operand> items;
    while (!Take(")")) {
      if (!items.empty() && !Take(",")) return Expected("a comma or a closing parenthesis");
      ARROW_ASSIGN_OR_RAISE(items.emplace_back(), Sum());
    }
    return At(start, IsIn(subject, items, zone_));
  }

  Result<Condition> Like(const Operand& subject) {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const Operand pattern, Sum());
    std::string_view escape;
    if (Take("escape")) {
      if (Peek().kind != Token::Kind::kString || CountCharacters(Peek().text) > 1) {
        return Expected("one character in single quotes");
      }
      escape = Next().text;
    }
    return At(start, IsLike(subject, pattern, escape));
  }

  // What follows IS or IS NOT.
  Result<Condition> IsTest(const Operand& subject) {
    const Token& word = Peek();
    if (Take("null")) return At(word, IsNull(subject));
    if (Take("nan")) return At(word, IsNan(subject));
    if (Take("true") || Take("false")) {
      ARROW_ASSIGN_OR_RAISE(const Condition condition, At(word, AsCondition(subject)));
      return Condition::Known(word.Is("true") ? condition.is_true : condition.is_false);
    }
    if (!Take("distinct") || !Take("from"))
      return Expected("NULL, NAN, TRUE, FALSE or DISTINCT FROM");
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const Operand other, Sum());
    return At(start, IsDistinct(subject, other, zone_));
  }

  Result<Operand> Sum() {
    ARROW_ASSIGN_OR_RAISE(Operand sum, Signed());
    while (Peek().Is("+") || Peek().Is("-")) {
      const Token& sign = Peek();
      ARROW_ASSIGN_OR_RAISE(const Operand addend, Signed());
      const auto* left = std::get_if<Constant>(&sum);
      if (left == nullptr) return NoColumnArithmetic(sign);
      ARROW_ASSIGN_OR_RAISE(sum, At(sign, Add(*left, std::get<Constant>(addend), zone_)));
    }
    return sum;
  }

  // What has a sign is always a constant.
  Result<Operand> Signed() {
    const Token& sign = Peek();
    if (!Take("+") && !Take("-")) return Primary();
    ARROW_ASSIGN_OR_RAISE(Operand operand, Nested(&Parser::Signed));
    const auto* constant = std::get_if<Constant>(&operand);
    if (constant == nullptr) return NoColumnArithmetic(sign);
    if (sign.Is("+")) return operand;
    return At(sign, Negate(*constant));
  }

  Status NoColumnArithmetic(const Token& sign) const {
    return Fail(sign, Status::NotImplemented("a filter cannot do arithmetic on a column"));
  }

  Result<Operand> Parenthesised() {
    ARROW_ASSIGN_OR_RAISE(Operand inner, Chain(Op::kOr));
    if (!Take(")")) return Expected("an operator or a closing parenthesis");
    return inner;
  }

  Result<Operand> Primary() {
    const Token& token = Peek();
    if (Take("(")) return Nested(&Parser::Parenthesised);
    if (token.kind == Token::Kind::kNumber) return Constant{Kind::kNumber, Next().text};
    if (token.kind == Token::Kind::kString) return Constant{Kind::kString, Next().text};
    if (Take("null")) return Constant{};
    if (Take("true") || Take("false")) return Constant{Kind::kBoolean, AsciiLower(token.text)};
    if (token.Is("current_date") || token.Is("current_timestamp") ||
        (token.Is("now") && Peek(1).Is("("))) {
      return Clock();
    }
    const bool before_string = Peek(1).kind == Token::Kind::kString;
    if (token.Is("interval") && (before_string || Peek(1).kind == Token::Kind::kNumber))
      return Interval();
    for (const auto& [word, kind] : kTypedStrings) {
      if (before_string && Take(word)) return TypedString(kind);
    }
    if (token.kind == Token::Kind::kQuotedName ||
        (token.kind == Token::Kind::kWord && !IsReservedWord(token.text))) {
      return Column();
    }
    return Expected("a column or a value");
  }

  Result<Constant> Clock() {
    const bool wants_date = Next().Is("current_date");
    if (Take("(") && !Take(")")) return Expected("a closing parenthesis");
    if (!wants_date) return now_;
    const Int128 local = now_.LocalNanos(zone_);
    return Constant{.kind = Kind::kDate, .nanos = local - format::FloorMod(local, kNanosPerDay)};
  }

  Result<Constant> Interval() {
    Next();
    const Token& amount = Next();
    std::string spelling = amount.text;
    if (Peek().kind == Token::Kind::kWord && IsIntervalUnit(Peek().text))
      spelling += " " + Next().text;
    return At(amount, ReadConstant(Kind::kInterval, spelling));
  }

  Result<Constant> TypedString(Kind kind) {
    const Token& string = Next();
    ARROW_ASSIGN_OR_RAISE(Constant constant, At(string, ReadConstant(kind, string.text)));
    if (kind != Kind::kInstant) return constant;
    return Constant{.kind = kind, .nanos = constant.InstantNanos(zone_)};
  }

  // Whether the next token stands where a constant is usual.
  bool AtPlaceOfValue() const {
    if (next_ == 0) return false;
    const Token& before = tokens_[next_ - 1];
    if (before.Is("(")) return next_ > 1 && tokens_[next_ - 2].Is("in");
    return before.Is(",") || before.Is("like") || before.Is("between") ||
           std::ranges::any_of(kComparisons,
                               [&](const auto& entry) { return before.Is(entry.first); });
  }

  Result<Term> Column() {
    const Token& start = Peek();
    const bool may_be_text = AtPlaceOfValue();
    std::vector<std::string> parts;
    do {
      if (Peek().kind != Token::Kind::kWord && Peek().kind != Token::Kind::kQuotedName) {
        return Expected("a field's name");
      }
      parts.push_back(Next().text);
    } while (Take("."));
    if (Peek().Is("(")) {
      return Fail(start, Status::NotImplemented("a filter can call no function but now()"));
    }
    const Result<const format::Field*> field = names_.ResolvePath(parts);
    if (field.ok()) return At(start, TermFor(**field, names_.schema()));
    return Fail(start,
                field.status().WithMessage(field.status().message(),
                                           may_be_text ? " (text goes in single quotes)" : ""));
  }

  std::string_view text_;
  const std::vector<Token> tokens_;
  ColumnNames names_;
  const TimeZone zone_;
  const Constant now_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Result<ExprPtr> ParseFilter(std::string_view text, const format::Schema& schema,
                            const ParseOptions& options) {
  ARROW_ASSIGN_OR_RAISE(TimeZone zone, TimeZone::Make(options.timezone));
  ARROW_ASSIGN_OR_RAISE(std::vector<Token> tokens, Tokenize(text));
  return Parser(text, std::move(tokens), schema, std::move(zone), Now(options)).Filter();
}

Result<int64_t> ParseInstant(std::string_view text, const ParseOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const TimeZone zone, TimeZone::Make(options.timezone));
  Int128 micros = 0;
  if (const auto millis = ParseNumber<int64_t>(TrimBlanks(text))) {
    micros = Int128{*millis} * 1000;
  } else {
    ARROW_ASSIGN_OR_RAISE(const Constant moment, ReadConstant(Kind::kInstant, text));
    const Int128 nanos = moment.InstantNanos(zone);
    micros = (nanos - format::FloorMod(nanos, kNanosPerMicro)) / kNanosPerMicro;
  }
  if (micros != static_cast<int64_t>(micros)) {
    return Status::Invalid("the time '", text, "' is out of range; a number counts milliseconds");
  }
  return static_cast<int64_t>(micros);
}

}  // namespace calve::expr

#include "expr/parse.h"

#include <algorithm>
#include <utility>

#include "base/periods.h"
#include "base/text.h"
#include "expr/column_name.h"
#include "expr/lexer.h"

namespace calve::expr {
namespace {

using format::Int128;
using Kind = Constant::Kind;
using Form = Node::Form;

constexpr std::pair<std::string_view, Op> kComparisons[] = {
    {"=", Op::kEq}, {"==", Op::kEq},   {"!=", Op::kNotEq}, {"<>", Op::kNotEq},
    {"<", Op::kLt}, {"<=", Op::kLtEq}, {">", Op::kGt},     {">=", Op::kGtEq}};

// These are keywords only before a string, so that columns may have their names.
constexpr std::pair<std::string_view, Kind> kTypedStrings[] = {
    {"date", Kind::kDate},           {"time", Kind::kTime}, {"timestamp", Kind::kLocalTimestamp},
    {"timestamptz", Kind::kInstant}, {"uuid", Kind::kUuid}, {"x", Kind::kBytes},
    {"number", Kind::kNumber}};

NodePtr Negated(bool negated, NodePtr condition) {
  return negated ? Share({Form::kNot, {std::move(condition)}}) : condition;
}

// Recursive descent, one method for each level of precedence.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  NodePtr Text() {
    const Result<NodePtr> whole = Filter();
    return Share({.form = Form::kText,
                  .children = whole.ok() ? std::vector{*whole} : columns_,
                  .words = {std::string(text_)},
                  .nesting = deepest_,
                  .failure = whole.status()});
  }

 private:
  Result<NodePtr> Filter() {
    ARROW_ASSIGN_OR_RAISE(tokens_, Tokenize(text_));
    ARROW_ASSIGN_OR_RAISE(NodePtr whole, Chain(Op::kOr));
    if (Peek().kind != Token::Kind::kEnd) return Expected("an operator or the end of the filter");
    return whole;
  }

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

  static NodePtr At(const Token& place, Node node) {
    node.offset = place.offset;
    return Share(std::move(node));
  }

  Result<NodePtr> Nested(Result<NodePtr> (Parser::*parse)()) {
    if (++depth_ > kMaxNesting) return Fail(Peek(), TooDeep());
    deepest_ = std::max(deepest_, depth_);
    Result<NodePtr> operand = (this->*parse)();
    --depth_;
    return operand;
  }

  // Operands joined by OR, or by AND.
  Result<NodePtr> Chain(Op op) {
    Node chain{.form = Form::kJunction, .op = op};
    do {
      ARROW_ASSIGN_OR_RAISE(chain.children.emplace_back(),
                            op == Op::kOr ? Chain(Op::kAnd) : Negation());
    } while (Take(op == Op::kOr ? "or" : "and"));
    return chain.children.size() == 1 ? chain.children.front() : Share(std::move(chain));
  }

  Result<NodePtr> Negation() {
    if (!Take("not")) return Test();
    ARROW_ASSIGN_OR_RAISE(NodePtr operand, Nested(&Parser::Negation));
    return Negated(true, std::move(operand));
  }

  Result<NodePtr> Test() {
    ARROW_ASSIGN_OR_RAISE(NodePtr subject, Sum());
    const auto* comparison = std::ranges::find_if(
        kComparisons, [&](const auto& entry) { return Peek().Is(entry.first); });
    if (comparison != std::end(kComparisons)) {
      Next();
      ARROW_ASSIGN_OR_RAISE(subject, WithNext({Form::kComparison, {subject}, comparison->second}));
    } else if (const bool negated = Take("not");
               negated || Peek().Is("in") || Peek().Is("between") || Peek().Is("like")) {
      ARROW_ASSIGN_OR_RAISE(subject, KeywordTest(subject));
      subject = Negated(negated, subject);
    }
    if (!Take("is")) return subject;
    const bool negated = Take("not");
    ARROW_ASSIGN_OR_RAISE(subject, IsTest(subject));
    return Negated(negated, subject);
  }

  // Adds the operand that comes next.
  Result<NodePtr> WithNext(Node test) {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(test.children.emplace_back(), Sum());
    return At(start, std::move(test));
  }

  Result<NodePtr> KeywordTest(const NodePtr& subject) {
    if (Take("in")) return In(subject);
    if (Take("like")) return Like(subject);
    if (!Take("between")) return Expected("IN, BETWEEN or LIKE");
    ARROW_ASSIGN_OR_RAISE(const NodePtr low, WithNext({Form::kComparison, {subject}, Op::kGtEq}));
    if (!Take("and")) return Expected("AND");
    ARROW_ASSIGN_OR_RAISE(const NodePtr high, WithNext({Form::kComparison, {subject}, Op::kLtEq}));
    return Share({Form::kJunction, {low, high}, Op::kAnd});
  }

  Result<NodePtr> In(const NodePtr& subject) {
    const Token& start = Peek();
    if (!Take("(")) return Expected("a list in parentheses");
    Node test{Form::kIn, {subject}};
    while (!Take(")")) {
      if (test.children.size() > 1 && !Take(",")) {
        return Expected("a comma or a closing parenthesis");
      }
      ARROW_ASSIGN_OR_RAISE(test.children.emplace_back(), Sum());
    }
    return At(start, std::move(test));
  }

  Result<NodePtr> Like(const NodePtr& subject) {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const NodePtr pattern, Sum());
    std::string escape;
    if (Take("escape")) {
      if (Peek().kind != Token::Kind::kString || CountCharacters(Peek().text) > 1) {
        return Expected("one character in single quotes");
      }
      escape = Next().text;
    }
    return At(start, {.form = Form::kLike, .children = {subject, pattern}, .words = {escape}});
  }

  // What follows IS or IS NOT.
  Result<NodePtr> IsTest(const NodePtr& subject) {
    const Token& word = Peek();
    if (Take("null")) return At(word, {Form::kIsNull, {subject}});
    if (Take("nan")) return At(word, {Form::kIsNan, {subject}});
    if (Take("true") || Take("false")) {
      return At(word, {Form::kIsTrue, {Negated(word.Is("false"), subject)}});
    }
    if (Take("of")) return Kinds(word, subject);
    if (!Take("distinct") || !Take("from"))
      return Expected("NULL, NAN, TRUE, FALSE, OF or DISTINCT FROM");
    return WithNext({Form::kIsDistinct, {subject}});
  }

  Result<NodePtr> Kinds(const Token& start, const NodePtr& subject) {
    if (!Take("(")) return Expected("a list in parentheses");
    Node test{Form::kIsOf, {subject}};
    do {
      if (Peek().kind != Token::Kind::kWord) return Expected("a kind of value, such as NUMBER");
      test.words.push_back(Next().text);
    } while (Take(","));
    if (!Take(")")) return Expected("a comma or a closing parenthesis");
    return At(start, std::move(test));
  }

  Result<NodePtr> Sum() {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(const NodePtr first, Signed());
    Node sum{Form::kSum, {first}};
    while (Peek().Is("+") || Peek().Is("-")) {
      if (!first->is_constant()) return NoColumnArithmetic(Peek());
      ARROW_ASSIGN_OR_RAISE(sum.children.emplace_back(), Signed());
    }
    return sum.children.size() == 1 ? first : At(start, std::move(sum));
  }

  // What has a sign is always a constant.
  Result<NodePtr> Signed() {
    const Token& sign = Peek();
    if (!Take("+") && !Take("-")) return MaybeCast();
    ARROW_ASSIGN_OR_RAISE(const NodePtr operand, Nested(&Parser::Signed));
    if (!operand->is_constant()) return NoColumnArithmetic(sign);
    return sign.Is("+") ? operand : At(sign, {Form::kNegative, {operand}});
  }

  Status NoColumnArithmetic(const Token& sign) const {
    return Fail(sign, Status::NotImplemented("a filter cannot do arithmetic on a column"));
  }

  Result<NodePtr> Parenthesised() {
    ARROW_ASSIGN_OR_RAISE(NodePtr inner, Chain(Op::kOr));
    if (!Take(")")) return Expected("an operator or a closing parenthesis");
    return inner;
  }

  static NodePtr DateOf(const Token& place, const NodePtr& moment) {
    if (moment->is_constant()) return At(place, {Form::kDateOf, {moment}});
    return At(place, {.form = Form::kTruncated, .children = {moment}, .words = {"day"}});
  }

  Result<NodePtr> MaybeCast() {
    const Token& start = Peek();
    ARROW_ASSIGN_OR_RAISE(NodePtr operand, Primary());
    if (!Take("::")) return operand;
    if (!Take("date")) return OnlyToDate();
    return DateOf(start, operand);
  }

  Status OnlyToDate() const {
    return Fail(Peek(), Status::NotImplemented("a filter can cast only to DATE"));
  }

  // A function of a date or a timestamp.
  Result<NodePtr> Call() {
    const Token& name = Next();
    Next();
    Node call{Form::kYear};
    if (name.Is("date_trunc")) {
      if (Peek().kind != Token::Kind::kString || !PeriodNamed(Peek().text)) {
        return Expected("'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute' or 'second'");
      }
      call = {.form = Form::kTruncated, .words = {Next().text}};
      if (!Take(",")) return Expected("a comma");
    } else if (name.Is("extract")) {
      if (!Take("year")) return NoSuchFunction(Peek());
      if (!Take("from")) return Expected("FROM");
    } else if (!name.Is("year") && !name.Is("date") && !name.Is("cast")) {
      return NoSuchFunction(name);
    }
    ARROW_ASSIGN_OR_RAISE(const NodePtr operand, Sum());
    if (name.Is("cast") && !(Take("as") && Take("date"))) return OnlyToDate();
    if (!Take(")")) return Expected("a closing parenthesis");
    if (name.Is("date") || name.Is("cast")) return DateOf(name, operand);
    call.children = {operand};
    return At(name, std::move(call));
  }

  Status NoSuchFunction(const Token& name) const {
    return Fail(name, Status::NotImplemented("a filter can call no function but now(), date(), ",
                                             "year() and date_trunc()"));
  }

  Result<NodePtr> Primary() {
    const Token& token = Peek();
    const auto constant = [&](Kind kind, const std::string& text) {
      return At(token, {.constant = {kind, text}});
    };
    if (Take("(")) return Nested(&Parser::Parenthesised);
    if (token.kind == Token::Kind::kNumber) return constant(Kind::kNumber, Next().text);
    if (token.kind == Token::Kind::kString) return constant(Kind::kString, Next().text);
    if (Take("null")) return constant(Kind::kNull, "");
    if (Take("true") || Take("false")) return constant(Kind::kBoolean, AsciiLower(token.text));
    if (token.Is("current_date") || token.Is("current_timestamp") ||
        (token.Is("now") && Peek(1).Is("("))) {
      return Clock();
    }
    const bool before_string = Peek(1).kind == Token::Kind::kString;
    if (token.Is("interval") && (before_string || Peek(1).kind == Token::Kind::kNumber)) {
      return Typed(Kind::kInterval);
    }
    for (const auto& [word, kind] : kTypedStrings) {
      if (before_string && token.Is(word)) return Typed(kind);
    }
    const bool is_name = token.kind == Token::Kind::kWord && !IsReservedWord(token.text);
    if (is_name && Peek(1).Is("(")) return Nested(&Parser::Call);
    if (is_name || token.kind == Token::Kind::kQuotedName) return Column();
    return Expected("a column or a value");
  }

  Result<NodePtr> Clock() {
    const Token& word = Next();
    if (Take("(") && !Take(")")) return Expected("a closing parenthesis");
    return At(word, {word.Is("current_date") ? Form::kToday : Form::kNow});
  }

  // A type's name, and then a value's spelling.
  Result<NodePtr> Typed(Kind kind) {
    const Token& type = Next();
    const Token& value = Next();
    std::string spelling = value.text;
    if (kind == Kind::kInterval && Peek().kind == Token::Kind::kWord &&
        IsIntervalUnit(Peek().text)) {
      spelling += " " + Next().text;
    }
    const Result<Constant> constant = ReadConstant(kind, spelling);
    if (!constant.ok()) return Fail(value, constant.status());
    return At(type, {.form = kind == Kind::kInstant ? Form::kInstant : Form::kConstant,
                     .constant = *constant});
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

  Result<NodePtr> Column() {
    const Token& start = Peek();
    Node column{.form = Form::kColumn, .may_be_string = AtPlaceOfValue()};
    do {
      if (Peek().kind != Token::Kind::kWord && Peek().kind != Token::Kind::kQuotedName) {
        return Expected("a field's name");
      }
      column.words.push_back(Next().text);
    } while (Take("."));
    if (Peek().Is("(")) return NoSuchFunction(start);
    return columns_.emplace_back(At(start, std::move(column)));
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<NodePtr> columns_;
  size_t next_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
};

}  // namespace

NodePtr Parse(std::string_view text) { return Parser(text).Text(); }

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

#pragma once

#include <arrow/status.h>
#include <arrow/type_fwd.h>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace calve {

namespace expr {
struct Node;
}

/// The caller's own test of a column. It clears in `keep`, which has a 0 or a 1 for each value,
/// those that fail; one that is clear already, as each null is, may be passed over. Unless they
/// `are_rows`, the values are a dictionary's or a partition's, each of which stands for many rows
/// or for none that is live. A uuid comes as 16 bytes. It is called on many threads at once, and an
/// exception fails the scan.
using ValueTest =
    std::function<void(const arrow::Array& values, bool are_rows, std::span<uint8_t> keep)>;

/// A filter, which belongs to no table until a scan is made with it. It is built, parsed, or both:
///
///     (Col("fare") > 10 && Col("city").In(cities)) || "tip IS NULL"
///
/// Either way it has the meaning of filter text, in which a test of a null is unknown. Lists, and
/// chains of `&&` or `||`, may be of any length. Immutable, cheap to copy and thread-safe.
class Expression {
 public:
  class Value;
  class Column;

  /// Keeps every row.
  Expression() = default;
  /// Parses filter text, which docs/filters.md describes. In it `--` starts a comment, and a list
  /// may be empty. Empty text keeps every row.
  Expression(std::string_view text);
  Expression(const std::string& text) : Expression(std::string_view(text)) {}
  Expression(const char* text) : Expression(std::string_view(text)) {}
  /// `TRUE`, `FALSE`, or for nothing `NULL`.
  static Expression Always(std::optional<bool> truth);

  friend Expression operator&&(const Expression& a, const Expression& b) { return a.And(b); }
  friend Expression operator||(const Expression& a, const Expression& b) { return a.Or(b); }
  Expression operator!() const;
  /// False where this is unknown.
  Expression IsTrue() const;

  /// Whether no filter was given.
  bool empty() const { return node_ == nullptr; }
  /// A failure where text does not parse, or the nesting is too deep. It passes to whatever is
  /// built from this, and a scan reports it.
  arrow::Status status() const;
  /// Filter text with the same meaning, if `status()` is OK.
  std::string ToString() const;

  /// For calve's own use.
  std::shared_ptr<const expr::Node> node() const;

 private:
  explicit Expression(std::shared_ptr<const expr::Node> node) : node_(std::move(node)) {}

  Expression And(const Expression& other) const;
  Expression Or(const Expression& other) const;

  std::shared_ptr<const expr::Node> node_;
};

/// A constant. It keeps its exact value, whatever column it meets, as one in filter text does.
class Expression::Value {
 public:
  Value(std::nullptr_t);
  template <std::same_as<bool> Bool>
  Value(Bool truth) : node_(Always(truth).node_) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool> && !std::same_as<Integer, char>)
  Value(Integer number) : Value(Decimal(std::to_string(number))) {}
  /// Stands for its shortest spelling, so 0.1 equals the decimal 0.1.
  template <std::floating_point Real>
  Value(Real number) : Value(FromDouble(number)) {}
  Value(std::string_view text);
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  Value(std::chrono::year_month_day day)
      : Value(Date(std::chrono::sys_days(day).time_since_epoch().count())) {}
  /// An instant.
  template <typename Duration>
  Value(std::chrono::sys_time<Duration> time) : Value(Since1970(time.time_since_epoch(), true)) {}
  /// A timestamp with no zone.
  template <typename Duration>
  Value(std::chrono::local_time<Duration> time)
      : Value(Since1970(time.time_since_epoch(), false)) {}

  /// A number of any size, such as `-14.20` or `2E+20`.
  static Value Decimal(std::string_view digits);
  static Value Binary(std::string_view bytes);
  /// From its 16 bytes, the most significant first.
  static Value Uuid(std::string_view bytes);
  static Value Date(int64_t days_since_1970);
  static Value Time(int64_t nanos_since_midnight);
  /// The sum of both counts after 1970, in UTC if it `is_instant`.
  static Value Timestamp(int64_t seconds, int64_t nanos, bool is_instant);

 private:
  friend class Column;

  explicit Value(std::shared_ptr<const expr::Node> node) : node_(std::move(node)) {}

  static Value FromDouble(double number);
  template <typename Duration>
  static Value Since1970(Duration time, bool is_instant) {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time);
    const auto nanos =
        std::chrono::duration_cast<std::chrono::nanoseconds>(time % std::chrono::seconds(1));
    return Timestamp(seconds.count(), nanos.count(), is_instant);
  }

  std::shared_ptr<const expr::Node> node_;
};

/// A column, or a field of a struct or a variant. One of booleans is a condition by itself.
class Expression::Column : public Expression {
 public:
  /// A name needs no quotes. Unless a column has that very name, `a.b` is the field `b` of `a`.
  explicit Column(std::string name);
  Column Field(std::string name) const;

  Expression operator==(const Value& value) const;
  Expression operator!=(const Value& value) const;
  Expression operator<(const Value& value) const;
  Expression operator<=(const Value& value) const;
  Expression operator>(const Value& value) const;
  Expression operator>=(const Value& value) const;
  /// Includes both ends.
  Expression Between(const Value& low, const Value& high) const;
  Expression In(const std::vector<Value>& values) const;
  template <typename Values>
  Expression In(const Values& values) const {
    return In(std::vector<Value>(std::begin(values), std::end(values)));
  }
  Expression StartsWith(std::string_view prefix) const;
  Expression EndsWith(std::string_view suffix) const;
  Expression Contains(std::string_view text) const;
  /// SQL's LIKE. `escape` is one character, or empty.
  Expression Like(std::string_view pattern, std::string escape = "") const;
  /// Sees each dictionary once, and skips as `Like` does. In a variant it sees only strings. A
  /// filter with such a test cannot leave the process, and its text has `name` in the test's place.
  Expression Passes(std::string name, ValueTest test) const;
  /// These three are never unknown. The first is for a variant, and takes kinds such as `number`.
  Expression IsOf(std::vector<std::string> kinds) const;
  Expression IsNull() const;
  Expression IsNan() const;

 private:
  explicit Column(std::shared_ptr<const expr::Node> node) : Expression(std::move(node)) {}
};

inline Expression::Column Col(std::string name) { return Expression::Column(std::move(name)); }

}  // namespace calve

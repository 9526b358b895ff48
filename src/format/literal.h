#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace calve::format {

__extension__ using Int128 = __int128;

/// One value, whose Iceberg type is known from where it stands. Immutable.
///
/// | types                                    | held as                                          |
/// | int, long, date, time, every timestamp   | `integer`: the stored number                     |
/// | float, double                            | `real`: a float is widened exactly               |
/// | decimal                                  | `decimal`: unscaled                              |
/// | string, uuid, fixed, binary, geo types   | `bytes`: a uuid is 16 bytes, big-endian          |
/// | struct, list, map                        | `items`: fields in order; a map's keys and values|
/// |                                          | take turns                                       |
///
/// So promoting int to long, float to double, or a decimal's precision leaves a literal as it is.
class Literal {
 public:
  /// Null.
  Literal() = default;
  static Literal Boolean(bool value) { return Literal(Value(std::in_place_type<bool>, value)); }
  static Literal Integer(int64_t value) {
    return Literal(Value(std::in_place_type<int64_t>, value));
  }
  static Literal Real(double value) { return Literal(Value(std::in_place_type<double>, value)); }
  static Literal Decimal(Int128 value) { return Literal(Value(std::in_place_type<Int128>, value)); }
  static Literal Bytes(std::string value) { return Literal(Value(std::move(value))); }
  static Literal Items(std::vector<Literal> items);

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_nan() const;
  bool is_infinite() const { return is_real() && std::isinf(real()); }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_boolean() const { return std::holds_alternative<bool>(value_); }
  bool is_real() const { return std::holds_alternative<double>(value_); }
  bool is_decimal() const { return std::holds_alternative<Int128>(value_); }
  bool is_bytes() const { return std::holds_alternative<std::string>(value_); }

  bool boolean() const { return std::get<bool>(value_); }
  int64_t integer() const { return std::get<int64_t>(value_); }
  double real() const { return std::get<double>(value_); }
  Int128 decimal() const { return std::get<Int128>(value_); }
  const std::string& bytes() const { return std::get<std::string>(value_); }
  const std::vector<Literal>& items() const { return *std::get<ItemsPtr>(value_); }

  /// Identity, as partition values need: null equals null, NaN equals NaN, -0.0 is not 0.0.
  bool operator==(const Literal& other) const;
  /// Appends bytes that are the same for two literals exactly when `==` holds, for hash keys.
  void AppendKey(std::string& key) const;
  /// Negative, zero or positive, for two primitives of one type, neither null nor NaN. Bytes are
  /// unsigned, and -0.0 equals 0.0.
  int Compare(const Literal& other) const;

 private:
  using ItemsPtr = std::shared_ptr<const std::vector<Literal>>;
  using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string, ItemsPtr>;
  explicit Literal(Value value) : value_(std::move(value)) {}

  Value value_;
};

}  // namespace calve::format

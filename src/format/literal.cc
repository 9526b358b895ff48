#include "format/literal.h"

#include <bit>
#include <cmath>
#include <limits>

namespace calve::format {
namespace {

uint64_t CanonicalBits(double value) {
  return std::bit_cast<uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN()
                                                   : value);
}

template <typename Plain>
void AppendBytes(std::string& key, Plain value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename Number>
int Order(Number left, Number right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

}  // namespace

Literal Literal::Items(std::vector<Literal> items) {
  return Literal(Value(std::make_shared<const std::vector<Literal>>(std::move(items))));
}

bool Literal::is_nan() const { return is_real() && std::isnan(real()); }

bool Literal::operator==(const Literal& other) const {
  if (value_.index() != other.value_.index()) return false;
  if (is_real()) return CanonicalBits(real()) == CanonicalBits(other.real());
  if (std::holds_alternative<ItemsPtr>(value_)) return items() == other.items();
  return value_ == other.value_;
}

void Literal::AppendKey(std::string& key) const {
  key += static_cast<char>(value_.index());
  if (is_integer()) {
    AppendBytes(key, integer());
  } else if (is_bytes()) {
    AppendBytes(key, bytes().size());
    key += bytes();
  } else if (is_real()) {
    AppendBytes(key, CanonicalBits(real()));
  } else if (is_decimal()) {
    AppendBytes(key, decimal());
  } else if (is_boolean()) {
    AppendBytes(key, boolean());
  } else if (!is_null()) {
    AppendBytes(key, items().size());
    for (const Literal& item : items()) item.AppendKey(key);
  }
}

int Literal::Compare(const Literal& other) const {
  if (is_integer()) return Order(integer(), other.integer());
  if (is_bytes()) return bytes().compare(other.bytes());
  if (is_real()) return Order(real(), other.real());
  if (is_decimal()) return Order(decimal(), other.decimal());
  return Order(boolean(), other.boolean());
}

}  // namespace calve::format

#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "expr/leaf_test.h"
#include "expr/node.h"
#include "format/variant.h"

namespace calve::expr {

/// A test of what a variant holds under some keys. That may be of another type in each row, so this
/// stands for an ordinary filter for each type. A missing value fails it, as the variant's own null
/// does. Thread-safe.
class PathTest final : public LeafTest {
 public:
  struct Parts {
    std::vector<std::string> keys;
    std::function<ExprPtr(const Term&)> for_type;
    bool passes_arrays = false;
    bool passes_objects = false;
    /// Filter text, on either side of the column's name.
    std::string before;
    std::string after;
    std::string timezone;
  };

  explicit PathTest(Parts parts) : parts_(std::move(parts)) {}

  /// Null unless the leaf has one.
  static const PathTest* Of(const Expr& leaf) {
    return dynamic_cast<const PathTest*>(leaf.test.get());
  }

  const std::vector<std::string>& keys() const { return parts_.keys; }
  /// The same test of a column that has the values of one of `format::TypeOfVariant`'s types.
  ExprPtr For(const Term& column) const;
  /// `container` is kArray or kObject.
  bool PassesAny(format::VariantType container) const {
    return container == format::VariantType::kArray ? parts_.passes_arrays : parts_.passes_objects;
  }

  /// No literal holds a variant.
  bool Holds(const format::Literal& /*value*/) const override { return false; }
  bool MayHold(const Bounds& bounds) const override;
  std::string Text(const std::string& subject) const override {
    return parts_.before + subject + parts_.after;
  }
  std::string_view timezone() const override { return parts_.timezone; }

 private:
  const Parts parts_;
  mutable std::mutex mutex_;
  /// By field id, type and scale.
  mutable std::map<std::tuple<int32_t, format::TypeId, int32_t>, ExprPtr> by_column_;
};

/// Binds a test of which one operand is a `VariantPath`. `timezone` is the name of `zone`.
Result<Condition> TestPath(const Node& test, std::span<const Operand> operands,
                           const TimeZone& zone, const std::string& timezone,
                           const SingleValue& single_value);

}  // namespace calve::expr

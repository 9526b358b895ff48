#pragma once

#include <memory>
#include <string>
#include <vector>

#include "calve/expression.h"
#include "expr/constant.h"
#include "expr/expr.h"

namespace calve::expr {

/// How deep parentheses, NOT and signs may nest, which bounds every recursion over a filter.
inline constexpr int kMaxNesting = 128;

struct Node;
using NodePtr = std::shared_ptr<const Node>;

/// A part of a `calve::Expression`: a filter as it was written or built, with no schema. Shared as
/// immutable, and so thread-safe.
struct Node {
  enum class Form : uint8_t {
    kConstant,
    /// `constant`, as an instant in the scan's zone.
    kInstant,
    kNow,
    kToday,
    kDateOf,
    kNegative,
    kSum,

    /// `words` is its path.
    kColumn,
    /// The first child is the subject of these.
    kYear,
    /// `words` is the name of a `Period`.
    kTruncated,
    kComparison,
    kIn,
    /// `words` is the escape character, or an empty string.
    kLike,
    /// `words` is the name of `test`.
    kPasses,
    /// `words` are the kinds.
    kIsOf,
    kIsDistinct,
    kIsNull,
    kIsNan,
    kIsTrue,
    kNot,
    /// By kAnd or kOr. A chain that was built has a level for each link: see `OperandsOf`.
    kJunction,
    /// `words` is the text that its child was parsed from. If that failed, the children are the
    /// columns that were named before the fault.
    kText,
  };

  Form form = Form::kConstant;
  std::vector<NodePtr> children;
  Op op = Op::kTrue;
  std::vector<std::string> words;
  Constant constant;
  /// Where in the text that is nearest above it a fault of this node is marked.
  size_t offset = 0;
  /// Of a column: it stands where a constant is usual.
  bool may_be_string = false;
  /// Of a whole expression: at least the nesting of its text, and why it cannot be used.
  int nesting = 1;
  Status failure;
  std::shared_ptr<const ValueTest> test;

  bool is_constant() const { return form < Form::kColumn; }
};

/// However long a chain is, letting go of it does not recurse.
NodePtr Share(Node node);

/// A junction's operands in order, with those of like junctions in their place.
std::vector<const Node*> OperandsOf(const Node& junction);

/// Whether the text of `parent` has that of `child` in parentheses.
bool Encloses(const Node& parent, const Node& child);

/// Filter text for what `calve::Expression` builds. What it parsed is given as it was written.
std::string ToText(const Node& node);

inline Status TooDeep() {
  return Status::Invalid("the filter is nested more than ", kMaxNesting, " deep");
}

}  // namespace calve::expr

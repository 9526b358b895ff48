#include "expr/bounds.h"
#include "expr/expr_json.h"
#include "expr/parse.h"
#include "expr/partition_filter.h"
#include "harness.h"
#include "support/predicates.h"
#include "support/results.h"
#include "targets.h"

// The input is filter text over `test::EveryType`. A comment on its first line names the time zone.
namespace calve::fuzz {
namespace {

using expr::ExprPtr;
using format::Literal;
using test::EveryType;

constexpr int64_t kNowMicros = 1'711'846'800'000'000;
constexpr int kRowsTried = 3;
constexpr size_t kLongestName = 20;

using Row = std::map<int32_t, Literal>;

// Gives each tested field one of the filter's own constants, or a value at the edge of its type.
void FillRow(const expr::Expr& filter, test::RandomPredicates& random, Row& row) {
  for (const ExprPtr& child : filter.children) FillRow(*child, random, row);
  if (filter.is_junction() || filter.is_constant()) return;
  const format::Type& type = *filter.term.type;
  if (!filter.values.empty() && random.Below(2) == 0) {
    row[filter.term.field_id] = filter.values[random.Below(filter.values.size())];
  } else if (!type.is_nested() && type.id != format::TypeId::kUnknown) {
    row.try_emplace(filter.term.field_id, random.Value(type));
  }
}

// The row alone in a partition by a random transform of each of its fields.
ExprPtr ResidualFor(const ExprPtr& filter, const Row& row, test::RandomPredicates& random) {
  format::PartitionSpec spec;
  format::PartitionValues partition;
  for (const auto& [id, value] : row) {
    const format::TypePtr& type = EveryType().Find(id)->type;
    if (type->is_nested() || type->id == format::TypeId::kUnknown) continue;
    const format::Transform transform = random.Transform(*type);
    const auto field_id = static_cast<int32_t>(1000 + spec.fields.size());
    spec.fields.push_back({id, field_id, "part", transform, transform.ResultType(type)});
    partition.push_back(transform.Apply(*type, value));
  }
  return expr::PartitionFilter(filter, spec).Residual(partition);
}

ExprPtr ThroughJson(const ExprPtr& filter) {
  JsonWriter out;
  expr::WriteExpr(*filter, EveryType(), out);
  const auto document = test::Ok(JsonDocument::Parse(out.Finish()));
  return test::Ok(expr::ParseExpr(document.root(), EveryType()));
}

}  // namespace

Status Filter(std::string_view input) {
  expr::ParseOptions options{.now_micros = kNowMicros};
  if (input.starts_with("--")) options.timezone = input.substr(2, input.find('\n') - 2);
  std::ignore = expr::ParseInstant(input, options);
  // The search for a near name would take most of the time of a longer input.
  if (input.size() <= kLongestName) std::ignore = expr::ResolveColumn(input, EveryType());
  ARROW_ASSIGN_OR_RAISE(const ExprPtr filter, test::ParseFilter(input, EveryType(), options));
  Require(!test::Text(filter).empty(), "a filter can be shown");
  const ExprPtr from_json = ThroughJson(filter);
  const Result<ExprPtr> negated =
      test::ParseFilter("NOT (" + std::string(input) + "\n)", EveryType(), options);

  test::RandomPredicates random(input.size());
  for (int i = 0; i < kRowsTried; ++i) {
    Row row;
    FillRow(*filter, random, row);
    const auto keeps = [&](const ExprPtr& predicate) {
      return test::Matches(*predicate, [&](int32_t id) { return row[id]; });
    };
    const auto bounds = [&](const expr::Term& term) {
      return expr::Bounds::Exactly(row[term.field_id]);
    };
    const bool is_kept = keeps(filter);
    Require(keeps(from_json) == is_kept, "JSON keeps a filter's meaning");
    Require(keeps(expr::Simplify(filter, bounds)) == is_kept, "bounds keep a filter's meaning");
    Require(keeps(ResidualFor(filter, row, random)) == is_kept, "a residual means the same");
    Require(!is_kept || !negated.ok() || !keeps(*negated), "no row passes a filter and its NOT");
  }
  return Status::OK();
}

}  // namespace calve::fuzz

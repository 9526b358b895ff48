#include "inspect/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/amount_text.h"
#include "expr/column_name.h"
#include "expr/partition_filter.h"
#include "expr/rewrite.h"
#include "format/metadata_columns.h"

namespace calve::inspect {
namespace {

using expr::Op;

Obstacle ObstacleOf(const expr::Expr& leaf, const format::ContentFile& file,
                    const expr::Bounds& bounds) {
  const format::ColumnMetrics none;
  const format::ColumnMetrics* found = file.FindMetrics(leaf.term.field_id);
  const format::ColumnMetrics& metrics = found != nullptr ? *found : none;
  if (leaf.test) return Obstacle::kOperator;
  if (leaf.values.empty()) {
    const bool is_of_nan = leaf.op == Op::kIsNan || leaf.op == Op::kNotNan;
    const bool is_counted = (is_of_nan ? metrics.nan_count : metrics.null_count).has_value();
    return is_counted ? Obstacle::kCountsAllow : Obstacle::kNoCounts;
  }
  if (expr::IsNegative(leaf.op) || leaf.term.transform.kind == format::Transform::Kind::kBucket) {
    return Obstacle::kOperator;
  }
  if (!metrics.lower_bound && !metrics.upper_bound) return Obstacle::kNoBounds;
  return expr::AreUsableLimits(bounds.lower, bounds.upper) ? Obstacle::kOverlap
                                                           : Obstacle::kUnusable;
}

}  // namespace

Blame BlameMetrics(const expr::ExprPtr& condition, const format::ContentFile& file,
                   std::span<const int32_t> trusted_ids) {
  const auto is_trusted = [&](const expr::Term& term) {
    return std::ranges::binary_search(trusted_ids, term.field_id);
  };
  const auto bounds_of = [&](const expr::Term& term) {
    return is_trusted(term) ? expr::FileBounds(file, term.field_id, *term.type) : expr::Bounds();
  };
  Blame worst;
  // What is left of the condition is what the metrics could not settle.
  expr::RewriteLeaves(*expr::Simplify(condition, bounds_of), [&](const expr::Expr& leaf) {
    const Obstacle obstacle =
        is_trusted(leaf.term) ? ObstacleOf(leaf, file, bounds_of(leaf.term)) : Obstacle::kUnusable;
    worst = std::max(worst, {obstacle, leaf.term.field_id});
    return expr::ExprPtr();
  });
  return worst;
}

Reason MetricsReason(Blame blame, int64_t files, int64_t total, const task::ScanContext& context) {
  const std::string column = expr::QuotedName(blame.field_id, *context.readable_schema);
  const auto reason = [&](std::string_view kind, const std::string& what) {
    return Reason{kind,
                  fmt::format("in {} of {} file{}, {}", Grouped(files), Grouped(total),
                              total == 1 ? "" : "s", what),
                  files};
  };
  constexpr std::string_view kSeeMetricsMode = "; see the properties write.metadata.metrics.*";
  switch (blame.obstacle) {
    case Obstacle::kAllMatch:
      return reason("all_rows_match", "every row matches");
    case Obstacle::kOverlap:
      return reason("bounds_overlap",
                    fmt::format("the bounds of {} overlap what is wanted; sorting by it would "
                                "narrow them",
                                column));
    case Obstacle::kCountsAllow:
      return reason("counts_allow",
                    fmt::format("the counts of {}'s nulls or NaNs allow a match", column));
    case Obstacle::kOperator:
      return reason("operator_undecidable",
                    fmt::format("bounds cannot decide this test of {}: a negation, a pattern or "
                                "a bucket needs a file whose values are all alike",
                                column));
    case Obstacle::kUnusable:
      return reason("bounds_unusable",
                    format::IsMetadataColumn(blame.field_id)
                        ? fmt::format("{} is a metadata column, which has no bounds", column)
                        : fmt::format("the metrics of {} cannot be relied on", column));
    case Obstacle::kNoCounts:
      return reason("no_counts", fmt::format("no count of nulls or NaNs is recorded for {}{}",
                                             column, kSeeMetricsMode));
    default:
      return reason("no_bounds",
                    fmt::format("no bounds are recorded for {}{}", column, kSeeMetricsMode));
  }
}

Reason PartitionReason(const expr::ExprPtr& condition, const std::set<int32_t>& spec_ids,
                       const task::ScanContext& context) {
  std::optional<Reason> first;
  // Each test that partitions can fail is taken as failed. If a row may still pass, none is enough.
  const expr::ExprPtr left = expr::RewriteLeaves(*condition, [&](const expr::Expr& leaf) {
    const std::string column = expr::QuotedName(leaf.term.field_id, *context.readable_schema);
    Reason reason{"not_partitioned", "these files are not partitioned by " + column};
    for (const int32_t id : spec_ids) {
      for (const format::PartitionField& field : context.specs.at(id)->fields) {
        if (!expr::CanProject(leaf.term, field)) continue;
        // Any comparison at least rules out the partition of nulls.
        const Op projected = expr::ProjectInclusive({condition, &leaf}, field, 0)->op;
        if (projected != Op::kTrue && (projected != Op::kNotNull || leaf.op == Op::kNotNull)) {
          return expr::False();
        }
        reason = {"transform_undecidable",
                  fmt::format("partitions by {}({}) cannot decide this test",
                              field.transform.ToString(), column)};
      }
    }
    if (!first) first = std::move(reason);
    return expr::True();
  });
  if (left->op == Op::kTrue) return *std::move(first);
  return {"partitions_match", "every partition may hold a match"};
}

}  // namespace calve::inspect

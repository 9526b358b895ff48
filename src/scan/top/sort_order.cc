#include "scan/top/sort_order.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "expr/column_name.h"
#include "plan/pruning.h"

namespace calve::scan::top {
namespace {

using expr::ExprPtr;
using expr::Op;
using format::Literal;

bool HasOrder(const format::Type& type) {
  return type.id != format::TypeId::kUnknown && type.id < format::TypeId::kVariant;
}

// `rising` and `falling` compare a number with `value`, which is not NaN.
ExprPtr CompareWith(const Key& key, Op rising, Op falling, const Literal& value) {
  const bool takes_nan = key.descending && key.term.type->is_floating();
  return expr::Or({expr::Predicate(key.descending ? falling : rising, key.term, {value}),
                   takes_nan ? expr::Predicate(Op::kIsNan, key.term) : expr::False()});
}

ExprPtr WithEarlierNulls(const Key& key, ExprPtr values) {
  if (!key.nulls_first) return values;
  return expr::Or({std::move(values), expr::Predicate(Op::kIsNull, key.term)});
}

std::optional<Literal> IdentityPartition(const task::ScanTask& task, const expr::Term& term) {
  const auto spec = task.context->specs.find(task.file->spec_id);
  if (spec == task.context->specs.end()) return std::nullopt;
  for (size_t i = 0; i < task.file->partition.size(); ++i) {
    const format::PartitionField& field = spec->second->fields.at(i);
    if (field.source_id == term.field_id && *field.type == *term.type &&
        field.transform.kind == format::Transform::Kind::kIdentity) {
      return task.file->partition[i];
    }
  }
  return std::nullopt;
}

}  // namespace

int Key::Compare(const Literal& a, const Literal& b) const {
  if (a.is_null() || b.is_null()) {
    const int nulls_last = int{a.is_null()} - int{b.is_null()};
    return nulls_first ? -nulls_last : nulls_last;
  }
  const int rising = a.is_nan() || b.is_nan() ? int{a.is_nan()} - int{b.is_nan()}
                                              : std::clamp(a.Compare(b), -1, 1);
  return descending ? -rising : rising;
}

int Key::CompareHopes(const std::optional<Literal>& a, const std::optional<Literal>& b) const {
  return a && b ? Compare(*a, *b) : int{a.has_value()} - int{b.has_value()};
}

std::optional<Literal> Key::BestWithin(const expr::Bounds& bounds) const {
  if (nulls_first && bounds.may_have_null) return Literal();
  if (term.type->is_floating() && bounds.may_have_nan && (descending || !bounds.may_have_value))
    return Literal::Real(std::numeric_limits<double>::quiet_NaN());
  if (!bounds.may_have_value) return Literal();
  const Literal& limit = descending ? bounds.upper : bounds.lower;
  return limit.is_null() ? std::nullopt : std::optional(limit);
}

ExprPtr Key::Before(const Literal& value) const {
  const ExprPtr not_null = expr::Predicate(Op::kNotNull, term);
  if (value.is_null()) return nulls_first ? expr::False() : not_null;
  if (!value.is_nan()) return WithEarlierNulls(*this, CompareWith(*this, Op::kLt, Op::kGt, value));
  return WithEarlierNulls(*this, descending
                                     ? expr::False()
                                     : expr::And({not_null, expr::Predicate(Op::kNotNan, term)}));
}

ExprPtr Key::NotAfter(const Literal& value) const {
  if (value.is_null()) return nulls_first ? expr::Predicate(Op::kIsNull, term) : expr::True();
  return WithEarlierNulls(*this, value.is_nan()
                                     ? expr::Predicate(descending ? Op::kIsNan : Op::kNotNull, term)
                                     : CompareWith(*this, Op::kLtEq, Op::kGtEq, value));
}

Result<SortOrder> SortOrder::Bind(const std::vector<SortKey>& keys,
                                  const task::ScanContext& context) {
  if (keys.empty()) return Status::Invalid("an order needs at least one column");
  const format::Schema& schema = *context.readable_schema;
  expr::ColumnNames names(schema);
  SortOrder order;
  std::vector<int32_t> ids;
  for (const SortKey& key : keys) {
    ARROW_ASSIGN_OR_RAISE(const format::Field* field, names.Resolve(key.column));
    ARROW_ASSIGN_OR_RAISE(read::FieldPath path, read::FieldPath::Find(schema, field->id));
    if (!HasOrder(*field->type)) {
      return Status::Invalid("cannot order by \"", schema.FullName(field->id), "\", whose type is ",
                             field->type->ToString());
    }
    order.keys_.push_back(
        {{field->id, field->type}, std::move(path), key.descending, key.nulls_first});
    ids.push_back(field->id);
  }
  if (context.prune) order.measured_ = plan::WithTrustedMetrics(format::DistinctIds(ids), context);
  return order;
}

bool SortOrder::measures_every_key() const {
  return std::ranges::all_of(keys_, [&](const Key& key) {
    return std::ranges::binary_search(measured_, key.term.field_id);
  });
}

int SortOrder::Compare(std::span<const Literal> a, std::span<const Literal> b) const {
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (const int order = keys_[i].Compare(a[i], b[i]); order != 0) return order;
  }
  return 0;
}

ExprPtr SortOrder::Before(std::span<const Literal> row, bool or_ties) const {
  size_t i = keys_.size() - 1;
  ExprPtr filter = or_ties ? keys_[i].NotAfter(row[i]) : keys_[i].Before(row[i]);
  while (i-- > 0)
    filter = expr::And({keys_[i].NotAfter(row[i]), expr::Or({keys_[i].Before(row[i]), filter})});
  return filter;
}

expr::Bounds SortOrder::BoundsOf(const task::ScanTask& task, const expr::Term& term) const {
  if (!std::ranges::binary_search(measured_, term.field_id)) return {};
  expr::Bounds bounds = expr::FileBounds(*task.file, term.field_id, *term.type);
  if (!bounds.lower.is_null() || !bounds.upper.is_null()) return bounds;
  const std::optional<Literal> partition = IdentityPartition(task, term);
  return partition ? expr::Bounds::Exactly(*partition) : bounds;
}

bool SortOrder::MayHold(const task::ScanTask& task, const ExprPtr& filter) const {
  const auto bounds_of = [&](const expr::Term& term) { return BoundsOf(task, term); };
  return expr::Simplify(filter, bounds_of)->op != Op::kFalse;
}

std::vector<size_t> SortOrder::BestFirst(const std::vector<task::ScanTask>& tasks) const {
  const size_t width = keys_.size();
  std::vector<std::optional<Literal>> hopes;
  hopes.reserve(tasks.size() * width);
  for (const task::ScanTask& task : tasks) {
    for (const Key& key : keys_) hopes.push_back(key.BestWithin(BoundsOf(task, key.term)));
  }
  std::vector<size_t> places(tasks.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, [&](size_t a, size_t b) {
    for (size_t i = 0; i < width; ++i) {
      const int order = keys_[i].CompareHopes(hopes[a * width + i], hopes[b * width + i]);
      if (order != 0) return order < 0;
    }
    return a < b;
  });
  return places;
}

}  // namespace calve::scan::top

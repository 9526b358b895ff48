#include "check/attempt.h"

#include <utility>

namespace calve::check {

Attempt::Attempt(stream::UnitPtr unit, OnEnd on_end)
    : name_(unit->name()), unit_(std::move(unit)), on_end_(std::move(on_end)) {}

Result<stream::Step> Attempt::Recover(const Status& failure) {
  outcome_.failure = failure;
  outcome_.is_from_store = true;
  return Advance({});
}

Result<stream::Step> Attempt::Advance(std::vector<io::ReadResult> fetched) {
  if (last_item_) return stream::Item{std::exchange(last_item_, nullptr)};
  if (!unit_) return stream::Done{};
  if (outcome_.failure.ok()) {
    if (!fetched.empty()) outcome_.size = fetched.front().object_size;
    Result<stream::Step> step = Guarded([&] { return unit_->Advance(std::move(fetched)); });
    if (auto* wait = step.ok() ? std::get_if<stream::Wait>(&*step) : nullptr) wait->may_fail = true;
    if (step.ok() && !std::holds_alternative<stream::Done>(*step)) return step;
    outcome_.failure = step.status();
  }
  if (outcome_.failure.IsCancelled() || outcome_.failure.IsOutOfMemory()) return outcome_.failure;
  unit_.reset();
  ARROW_ASSIGN_OR_RAISE(last_item_, std::exchange(on_end_, nullptr)(std::move(outcome_)));
  if (last_item_) return stream::Ready{};
  return stream::Done{};
}

}  // namespace calve::check

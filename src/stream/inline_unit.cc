#include "stream/inline_unit.h"

namespace calve::stream {

InlineUnit::InlineUnit(UnitPtr unit, ItemHandler on_item, std::function<Status()> on_end)
    : name_(unit->name()), on_item_(std::move(on_item)), on_end_(std::move(on_end)) {
  units_.push_back(std::move(unit));
}

Result<Step> InlineUnit::Advance(std::vector<io::ReadResult> fetched) {
  if (units_.empty()) {
    if (on_end_) ARROW_RETURN_NOT_OK(on_end_());
    return Done{};
  }
  ARROW_ASSIGN_OR_RAISE(Step step, units_.front()->Advance(std::move(fetched)));
  if (std::holds_alternative<Wait>(step)) return step;
  if (const auto* item = std::get_if<Item>(&step)) {
    if (on_item_) ARROW_RETURN_NOT_OK(on_item_(*item));
  } else if (auto* children = std::get_if<Children>(&step)) {
    units_.pop_front();
    units_.insert(units_.begin(), std::make_move_iterator(children->units.begin()),
                  std::make_move_iterator(children->units.end()));
  } else if (std::holds_alternative<Done>(step)) {
    units_.pop_front();
  }
  // Waiting for nothing hands control back, so that a cancellation is noticed between batches.
  return Wait{};
}

}  // namespace calve::stream

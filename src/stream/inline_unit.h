#pragma once

#include <deque>
#include <functional>
#include <string>

#include "stream/unit.h"

namespace calve::stream {

/// Runs a unit and then its children, one after another, as a single unit that keeps their items to
/// itself. So anything that can be streamed can also be loaded as `SharedWork`.
class InlineUnit final : public Unit {
 public:
  using ItemHandler = std::function<Status(const Item&)>;

  /// Either may be null.
  explicit InlineUnit(UnitPtr unit, ItemHandler on_item = nullptr,
                      std::function<Status()> on_end = nullptr);

  Result<Step> Advance(std::vector<io::ReadResult> fetched) override;
  const std::string& name() const override { return name_; }

 private:
  std::string name_;
  std::deque<UnitPtr> units_;
  ItemHandler on_item_;
  std::function<Status()> on_end_;
};

}  // namespace calve::stream

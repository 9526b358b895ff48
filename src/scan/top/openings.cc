#include "scan/top/openings.h"

#include <algorithm>
#include <optional>

namespace calve::scan::top {
namespace {

constexpr int64_t kMostKeptFiles = 32;
// A file is mostly opened by 1 MiB at most.
constexpr int64_t kLimitPerKeptFile = 16 << 20;

class Remembering final : public stream::Unit {
 public:
  Remembering(stream::UnitPtr unit, Openings::Replies& replies)
      : unit_(std::move(unit)), replies_(replies) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (!asked_.empty()) replies_.emplace_back(std::exchange(asked_, {}), fetched);
    if (known_) fetched = *std::exchange(known_, std::nullopt);
    while (true) {
      ARROW_ASSIGN_OR_RAISE(stream::Step step, unit_->Advance(std::move(fetched)));
      auto* const wait = std::get_if<stream::Wait>(&step);
      if (wait == nullptr || !wait->cacheable) return step;
      const auto reply =
          std::ranges::find(replies_, wait->ranges, &Openings::Replies::value_type::first);
      if (reply == replies_.end()) {
        asked_ = wait->ranges;
        return step;
      }
      if (!wait->shared.empty()) {
        known_ = reply->second;
        return stream::Wait{.shared = std::move(wait->shared)};
      }
      fetched = reply->second;
    }
  }

  const std::string& name() const override { return unit_->name(); }

 private:
  const stream::UnitPtr unit_;
  Openings::Replies& replies_;
  // Of the wait under way: its ranges, or else the reply that it did not have to ask for.
  std::vector<io::ByteRange> asked_;
  std::optional<std::vector<io::ReadResult>> known_;
};

}  // namespace

Openings::Openings(int64_t memory_limit)
    : most_files_(std::min(kMostKeptFiles, memory_limit / kLimitPerKeptFile)) {}

stream::UnitPtr Openings::Through(size_t task, stream::UnitPtr unit) {
  if (std::ssize(by_task_) >= most_files_ && !by_task_.contains(task)) return unit;
  return std::make_unique<Remembering>(std::move(unit), by_task_[task]);
}

}  // namespace calve::scan::top

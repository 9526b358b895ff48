#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/unit.h"

namespace calve::check {

/// How the reading of one file went. A plain value.
struct Outcome {
  Status failure;
  /// Whether the store gave the failure, and not the file's bytes.
  bool is_from_store = false;
  /// The true ones, as far as they were learnt.
  std::optional<int64_t> size;
  std::optional<int64_t> rows;
  /// The total that its footer states, where it has one.
  std::optional<int64_t> stated_rows;
};

/// Runs a unit whose failure is a finding, and not the end of the stream. Cancellation and lack of
/// memory still are.
class Attempt final : public stream::Unit {
 public:
  /// Gives the value of a last item, or null for none.
  using OnEnd = std::function<Result<std::shared_ptr<void>>(Outcome)>;

  /// `on_end` is called once `unit` is done or has failed, but not where it yields children.
  Attempt(stream::UnitPtr unit, OnEnd on_end);

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override;
  Result<stream::Step> Recover(const Status& failure) override;
  const std::string& name() const override { return name_; }

 private:
  const std::string name_;
  stream::UnitPtr unit_;
  OnEnd on_end_;
  Outcome outcome_;
  std::shared_ptr<void> last_item_;
};

}  // namespace calve::check

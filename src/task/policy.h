#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "calve/plan_options.h"

namespace calve::task {

/// Something to give out. The URI is borrowed.
struct Item {
  std::string_view uri;
  /// Tells the ranges of one file apart.
  int64_t start = 0;
  double cost = 0;
};

/// The bin of each item. `bins` is positive, and `names` has one for each bin or none.
std::vector<size_t> Distribute(std::span<const Item> items, size_t bins, Assignment policy,
                               std::span<const std::string> names = {});

}  // namespace calve::task

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "calve/plan_options.h"

namespace calve::task {

/// Something to give out. Its texts are borrowed.
struct Item {
  std::string_view uri;
  /// Tells the ranges of one file apart.
  int64_t start = 0;
  double cost = 0;
  /// Items of one family are best in one bin. Empty for an item on its own.
  std::string_view family;
};

/// The bin of each item. `bins` is positive, and `names` has one for each bin or none. Pure.
std::vector<size_t> Distribute(std::span<const Item> items, size_t bins, Assignment policy,
                               std::span<const std::string> names = {});

/// Loads are balanced where the heaviest is this close to the mean.
inline constexpr double kBalanced = 1.03;

double HeaviestOverMean(std::span<const double> loads);

}  // namespace calve::task

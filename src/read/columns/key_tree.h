#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace calve::read {

/// Paths of keys into a variant, of which each stands for all that lies under it. A plain value.
struct KeyTree {
  void Add(std::span<const std::string> keys) {
    KeyTree* node = this;
    for (const std::string& next : keys) {
      auto child = std::ranges::lower_bound(node->children, next, {}, &KeyTree::key);
      if (child == node->children.end() || child->key != next) {
        child = node->children.insert(child, KeyTree{next});
      }
      node = &*child;
    }
    node->is_whole = true;
  }

  std::string key;
  /// Then the children do not matter.
  bool is_whole = false;
  /// In the order of their keys.
  std::vector<KeyTree> children;
};

}  // namespace calve::read

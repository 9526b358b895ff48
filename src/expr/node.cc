#include "expr/node.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

namespace calve::expr {
namespace {

void Dismantle(Node* node) {
  std::vector<NodePtr> pending = std::move(node->children);
  delete node;
  while (!pending.empty()) {
    const NodePtr next = std::move(pending.back());
    pending.pop_back();
    // The copy is a fence: it orders this after the last use by any other thread.
    if (NodePtr(next).use_count() > 2) continue;
    auto& children = const_cast<Node&>(*next).children;
    std::ranges::move(std::exchange(children, {}), std::back_inserter(pending));
  }
}

bool Continues(const Node& parent, const Node& child) {
  return child.form == Node::Form::kJunction && child.form == parent.form && child.op == parent.op;
}

}  // namespace

NodePtr Share(Node node) { return {new Node(std::move(node)), Dismantle}; }

std::vector<const Node*> OperandsOf(const Node& junction) {
  std::vector<const Node*> operands;
  for (std::vector<const Node*> pending = {&junction}; !pending.empty();) {
    const Node* next = pending.back();
    pending.pop_back();
    if (!Continues(junction, *next)) {
      operands.push_back(next);
      continue;
    }
    for (const NodePtr& child : std::views::reverse(next->children)) pending.push_back(child.get());
  }
  return operands;
}

bool Encloses(const Node& parent, const Node& child) {
  if (parent.form != Node::Form::kJunction) return child.form > Node::Form::kColumn;
  return child.form >= Node::Form::kJunction && !Continues(parent, child);
}

}  // namespace calve::expr

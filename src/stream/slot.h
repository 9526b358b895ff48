#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "runtime/memory.h"
#include "stream/fetch.h"
#include "stream/unit.h"

namespace calve::stream {

/// A unit's place in the stream's order. Shared work comes just before the unit that first asked.
struct Position {
  int64_t root = 0;
  /// Negative for shared work.
  int64_t child = 0;
  /// Among all that descends from that child.
  int64_t part = 0;

  auto operator<=>(const Position& other) const = default;
};

struct WaitingItem {
  Item item;
  runtime::Reservation memory;
};

/// A unit, and what a `Schedule` knows of it. `unit` and `fetched` belong to the thread that runs a
/// step, while it does; the rest is guarded by the stream's lock.
struct Slot {
  Position position;
  UnitPtr unit;
  Fetched fetched = std::vector<io::ReadResult>();
  /// Set where this slot runs shared work.
  std::shared_ptr<SharedWork> work;

  bool finished = false;
  /// How many unfinished units share its place. Null where it is alone.
  std::shared_ptr<int64_t> sharers;
  runtime::Reservation overhead;
  /// What its first step will take of the budget, until it has.
  int64_t promised_bytes = 0;
  /// Whether this is an added unit that has not yet reached `Children` or `Ready`.
  bool opening = false;
  double opened_at = 0;

  /// The last `Wait`. Its ranges are cleared once admitted, and its work once done.
  Wait wait;
  int64_t useful_read_ahead = 0;
  /// How many of the fetch and the shared works are still to come.
  int64_t pending = 0;
  std::vector<Slot*> dependents;

  /// Only in an ordered stream.
  std::deque<WaitingItem> output;
};

struct EarlierSlot {
  bool operator()(const Slot* a, const Slot* b) const { return a->position < b->position; }
};
using SlotSet = std::set<Slot*, EarlierSlot>;

}  // namespace calve::stream

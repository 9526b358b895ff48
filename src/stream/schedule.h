#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "stream/fetch.h"
#include "stream/options.h"
#include "stream/slot.h"

namespace calve::stream {

/// Decides what a stream does next. It runs no step, sends no request and takes no lock: its owner
/// does those, and reports back. Not thread-safe.
///
///     queued -> runnable -> wants bytes -> waiting -> runnable ... -> ready <-> decoding ->
///     finished
///
/// Units are let in, and their bytes admitted, strictly in order, so a later file never takes
/// memory that an earlier one is asking for. The earliest unit, the head, is always let through:
/// whatever the others hold, the stream can move.
///
/// Depth is counted in places. A file takes one until it ends, and passes it to its first row
/// group. Later row groups queue for places ahead of later files, and slices share their group's.
class Schedule {
 public:
  /// What every active unit is taken to cost, so that units that fetch nothing are bounded too.
  static constexpr int64_t kUnitOverhead = 16 << 10;

  Schedule(const StreamOptions& options, std::shared_ptr<runtime::MemoryAccount> memory);

  /// As `Stream::Add`.
  void Add(UnitPtr unit, int64_t first_step_bytes, std::optional<int64_t> turn = {});
  void Close();
  size_t queued() const { return queued_.size(); }

  struct Admission {
    Slot* slot;
    FetchOrder order;
  };
  /// Lets in what may start now, and returns the fetches to send.
  std::vector<Admission> Admit(double now);
  void OnFetched(Slot& slot, Fetched fetched);

  /// Steps that prepare a unit, and steps that decode, which could be taken now.
  size_t preparable() const { return runnable_.size(); }
  size_t decodable() const;
  /// Each gives the earliest such slot, or null. The caller runs one step and calls `OnStep`.
  Slot* TakeToPrepare();
  Slot* TakeToDecode();
  /// `useful_read_ahead` is the store's hint for the file that a `Wait` names.
  Status OnStep(Slot& slot, Step step, bool decoded, int64_t useful_read_ahead, double now);

  /// The next item to deliver, if it is there.
  std::optional<Item> TakeItem();
  bool finished() const;
  /// Whether every unit so far has ended.
  bool is_idle() const { return queued_.empty() && live_.empty(); }
  int64_t rows_produced() const { return rows_produced_; }
  /// Whether a consumer has anything to do: an item to take, a step to run, or the end to see.
  bool has_news() const;

  /// Whether decoded items have filled the room that they are allowed.
  bool backed_up() const;
  /// What an idle thread could be waiting for.
  int64_t units_opening() const { return opening_; }
  int64_t units_fetching() const { return active_ - opening_ - decoding_ - std::ssize(ready_); }
  bool awaits_units() const { return queued_.empty() && !closed_; }

  int64_t units_finished() const { return roots_finished_; }
  double opening_time() const { return opening_time_; }

 private:
  Slot* head() { return live_.empty() ? nullptr : &live_.begin()->second; }
  const std::deque<WaitingItem>& deliverable() const;
  int64_t RoomForItems() const;
  bool MayActivate(int64_t first_step_bytes = 0) const;
  bool MayHoldAhead(int64_t bytes) const;
  void ActivateNextRoot(double now);
  void NoteYetToAsk(Slot& slot, bool may_ask);
  void Activate(Slot& slot);
  bool HasRoomFor(const Slot& slot) const;
  Admission AdmitBytes(Slot& slot);
  Slot* WhatHeadWaitsFor();

  void DeepenIfStarved();
  void OnWait(Slot& slot, Wait wait);
  Status OnParts(Slot& slot, std::vector<UnitPtr> parts);
  void OnChildren(Slot& slot, std::vector<UnitPtr> children);
  void OnItem(Slot& slot, Item item);
  void OnDone(Slot& slot);
  void Arrive(Slot& slot);
  void Remove(const Slot& slot);
  void ReleaseParked();

  const StreamOptions options_;
  const std::shared_ptr<runtime::MemoryAccount> memory_;
  /// Counts only the bytes that this stream has fetched and still holds.
  const std::shared_ptr<runtime::MemoryAccount> fetched_bytes_;

  // Each with what its first step will take, and the sum of that over the units yet to make it.
  std::deque<std::pair<UnitPtr, int64_t>> queued_;
  int64_t promised_bytes_ = 0;
  bool closed_ = false;
  std::map<Position, Slot> live_;
  std::unordered_map<const SharedWork*, Slot> shared_;
  SlotSet queued_children_;
  SlotSet runnable_;
  SlotSet wants_bytes_;
  SlotSet ready_;
  /// Those whose `Wait` is not over. Only in an ordered stream, and not shared work.
  SlotSet waiting_;
  /// Those that have yet to ask for the last of their bytes, where that holds others back.
  SlotSet yet_to_ask_;
  /// In an ordered stream, only what was parked.
  std::deque<WaitingItem> output_;
  /// By root, from the first that was added out of turn; and their items, with turns for roots.
  std::unordered_map<int64_t, int64_t> turns_;
  std::multimap<Position, WaitingItem> parked_;

  /// Multiplies the stores' `useful_read_ahead`.
  int64_t read_ahead_gain_ = 1;
  bool has_held_back_ = false;
  bool may_deepen_ = false;

  int64_t next_root_ = 0;
  int64_t next_shared_ = INT64_MIN;
  int64_t first_nested_ = 0;
  int64_t active_ = 0;
  int64_t places_taken_ = 0;
  int64_t sliced_places_ = 0;
  // The sum of `units_fed` over the fetches under way.
  int64_t being_fed_ = 0;
  int64_t opening_ = 0;
  int64_t fetching_ = 0;
  int64_t decoding_ = 0;
  int64_t slots_finished_ = 0;
  int64_t roots_finished_ = 0;
  int64_t waiting_bytes_ = 0;
  int64_t rows_produced_ = 0;
  int64_t rows_delivered_ = 0;
  int64_t items_delivered_ = 0;
  double opening_time_ = 0;
};

}  // namespace calve::stream

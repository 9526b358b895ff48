#include "stream/schedule.h"

#include <algorithm>

namespace calve::stream {
namespace {

// More fetches at once than this would only queue in the store, holding their memory.
constexpr int64_t kMinConcurrentFetches = 256;
constexpr int64_t kConcurrentFetchesPerThread = 8;
// Under a limit the depth starts here and triples with each round that falls short.
constexpr int64_t kFirstDepthUnderLimit = 4;
constexpr int64_t kDepthGainPerUnit = 2;
// One being decoded and one next: the least that keeps a thread busy.
constexpr int64_t kUnitsPerThread = 2;
constexpr int64_t kFewestSlicedPlaces = 8;
constexpr int64_t kItemsPerThread = 2;
constexpr int64_t kMostReadAheadGain = 1024;
// Decoded items may take this fraction of the execution's share of memory.
constexpr int64_t kOutputShareDivisor = 6;
// Fetching leaves more than that free, since steps under way still add their items.
constexpr int64_t kItemRoomDivisor = 4;
// Of the items' room, slices ahead of a unit that still waits may take this fraction.
constexpr int64_t kPassingDivisor = 16;

Slot* TakeFirst(SlotSet& slots) { return slots.extract(slots.begin()).value(); }

bool Passes(const Slot& slot, const SlotSet& others) {
  return !others.empty() && (*others.begin())->position < slot.position;
}

int64_t MaxFetches(const StreamOptions& options) {
  return std::max(kMinConcurrentFetches, kConcurrentFetchesPerThread * options.threads);
}

}  // namespace

Schedule::Schedule(const StreamOptions& options, std::shared_ptr<runtime::MemoryAccount> memory)
    : options_(options),
      memory_(std::move(memory)),
      fetched_bytes_(std::make_shared<runtime::MemoryAccount>(
          std::make_shared<runtime::MemoryBudget>(options.max_bytes_ahead))) {}

void Schedule::Add(UnitPtr unit, int64_t first_step_bytes, std::optional<int64_t> turn) {
  const int64_t root = next_root_ + std::ssize(queued_);
  if (options_.ordered && options_.collects && (!turns_.empty() || turn.value_or(root) != root)) {
    turns_.emplace(root, turn.value_or(root));
  }
  queued_.emplace_back(std::move(unit), first_step_bytes);
}

void Schedule::Close() {
  closed_ = true;
  ReleaseParked();
}

void Schedule::ReleaseParked() {
  if (!closed_ || !is_idle()) return;
  for (auto& [position, item] : std::exchange(parked_, {})) output_.push_back(std::move(item));
}

std::vector<Schedule::Admission> Schedule::Admit(double now) {
  std::vector<Admission> admissions;
  if (live_.empty() && !queued_.empty()) ActivateNextRoot(now);
  if (Slot* first = head(); first && queued_children_.erase(first) > 0) Activate(*first);
  if (Slot* urgent = WhatHeadWaitsFor()) admissions.push_back(AdmitBytes(*urgent));

  while (true) {
    Slot* asking = wants_bytes_.empty() ? nullptr : *wants_bytes_.begin();
    Slot* child = queued_children_.empty() ? nullptr : *queued_children_.begin();
    const bool child_is_first = child && (!asking || child->position < asking->position);
    if (child_is_first && MayActivate()) {
      Activate(*TakeFirst(queued_children_));
    } else if (asking) {
      if (!HasRoomFor(*asking)) {
        has_held_back_ = true;
        break;
      }
      admissions.push_back(AdmitBytes(*asking));
    } else if (!queued_.empty() && MayActivate(queued_.front().second) &&
               rows_produced_ < options_.limit.value_or(INT64_MAX)) {
      ActivateNextRoot(now);
    } else {
      break;
    }
  }
  return admissions;
}

bool Schedule::MayActivate(int64_t first_step_bytes) const {
  if (options_.depth && places_taken_ >= options_.threads * (*options_.depth + int64_t{1}))
    return false;
  if ((options_.limit || options_.starts_shallow) &&
      places_taken_ >= kFirstDepthUnderLimit + kDepthGainPerUnit * slots_finished_) {
    return false;
  }
  // Pages that are read in place take no bytes, so what is ready is bounded by its number too.
  const int64_t ready_places = std::ssize(ready_) - (active_ - places_taken_);
  if (ready_places >= MaxFetches(options_) ||
      sliced_places_ >= std::max(kFewestSlicedPlaces, kUnitsPerThread * options_.threads)) {
    return false;
  }
  // Units that wait for shared work must leave it as much room as they take.
  const int64_t for_shared = shared_.empty() ? 0 : fetched_bytes_->used() + active_ * kUnitOverhead;
  // A unit shows what it will cost only in its first step, so few are let in ahead of that.
  return std::ssize(runnable_) < kUnitsPerThread * options_.threads &&
         fetching_ < MaxFetches(options_) &&
         MayHoldAhead(kUnitOverhead + promised_bytes_ + first_step_bytes + for_shared);
}

// Decoded items are never refused, so the room that they may take is kept free.
bool Schedule::MayHoldAhead(int64_t bytes) const {
  const int64_t for_items = memory_->share() / kItemRoomDivisor - waiting_bytes_;
  return memory_->HasRoomFor(bytes + std::max<int64_t>(for_items, 0));
}

void Schedule::ActivateNextRoot(double now) {
  const Position position{next_root_++, 0};
  Slot& slot = live_[position];
  slot.position = position;
  slot.unit = std::move(queued_.front().first);
  slot.promised_bytes = queued_.front().second;
  promised_bytes_ += slot.promised_bytes;
  queued_.pop_front();
  slot.opening = true;
  slot.opened_at = now;
  ++opening_;
  Activate(slot);
}

void Schedule::NoteYetToAsk(Slot& slot, bool may_ask) {
  if (!may_ask) yet_to_ask_.erase(&slot);
  if (may_ask && options_.ordered) yet_to_ask_.insert(&slot);
}

void Schedule::Activate(Slot& slot) {
  NoteYetToAsk(slot, !slot.sharers);
  ++active_;
  if (!slot.sharers) ++places_taken_;
  slot.overhead = runtime::Reservation(memory_, kUnitOverhead);
  runnable_.insert(&slot);
}

bool Schedule::HasRoomFor(const Slot& slot) const {
  // The slices so far may yet reach a limit.
  if (options_.limit && slots_finished_ == 0 && slot.sharers) return false;
  // Out of turn, a long fetch and its items would sit in the room that earlier ones need.
  const bool is_round = slot.wait.units_fed > 1 || slot.wait.has_sequel;
  if (is_round && options_.ordered && !options_.collects &&
      (Passes(slot, yet_to_ask_) || Passes(slot, queued_children_))) {
    return false;
  }
  const int64_t bytes = TotalLength(slot.wait.ranges);
  if (fetching_ >= MaxFetches(options_) || !MayHoldAhead(bytes)) return false;
  const int64_t held = fetched_bytes_->used() + bytes;
  if (held <= options_.max_bytes_ahead &&
      held / options_.threads / read_ahead_gain_ <= slot.useful_read_ahead) {
    return true;
  }
  // Those two bounds only save memory, so they give way where threads would go idle.
  return being_fed_ + decoding_ + std::ssize(ready_) + std::ssize(runnable_) <
         kUnitsPerThread * options_.threads;
}

Schedule::Admission Schedule::AdmitBytes(Slot& slot) {
  wants_bytes_.erase(&slot);
  ++fetching_;
  being_fed_ += slot.wait.units_fed;
  NoteYetToAsk(slot, slot.opening || slot.wait.has_sequel);
  // Only at the start: later, idle threads may as well mean that the network is full.
  const bool is_urgent = !options_.depth && slots_finished_ == 0 &&
                         slot.position.root < options_.threads && slot.position.child <= 1 &&
                         slot.position.part == 0;
  const io::Rank rank{reinterpret_cast<uintptr_t>(this),
                      {slot.position.root, slot.position.child, slot.position.part}};
  FetchOrder order{std::move(slot.wait.uri), {}, rank, slot.wait.recorded_size, slot.wait.edition};
  order.is_shared = slot.work != nullptr;
  for (const io::ByteRange& range : std::exchange(slot.wait.ranges, {})) {
    order.ranges.push_back({range, runtime::Reservation(memory_, range.length),
                            runtime::Reservation(fetched_bytes_, range.length),
                            slot.wait.cacheable || slot.work, is_urgent});
  }
  return {&slot, std::move(order)};
}

// Follows one chain only: forcing all of the head's delete files at once could fill any memory.
Slot* Schedule::WhatHeadWaitsFor() {
  Slot* slot = head();
  while (slot && slot->wait.ranges.empty()) {
    auto& works = slot->wait.shared;
    while (!works.empty() && works.back()->done_) works.pop_back();
    slot = works.empty() ? nullptr : &shared_.at(works.back().get());
  }
  return slot;
}

void Schedule::OnFetched(Slot& slot, Fetched fetched) {
  --fetching_;
  may_deepen_ = true;
  being_fed_ -= slot.wait.units_fed;
  slot.fetched = std::move(fetched);
  Arrive(slot);
}

void Schedule::Arrive(Slot& slot) {
  if (--slot.pending > 0) return;
  slot.wait.shared.clear();
  waiting_.erase(&slot);
  runnable_.insert(&slot);
}

const std::deque<WaitingItem>& Schedule::deliverable() const {
  return options_.ordered && !live_.empty() ? live_.begin()->second.output : output_;
}

int64_t Schedule::RoomForItems() const {
  return std::clamp<int64_t>(memory_->share() / kOutputShareDivisor, 0, options_.max_bytes_ahead);
}

bool Schedule::backed_up() const {
  if (waiting_bytes_ > RoomForItems()) return true;
  return std::ssize(deliverable()) >= kItemsPerThread * options_.threads;
}

size_t Schedule::decodable() const {
  const size_t most = std::min(ready_.size(), static_cast<size_t>(options_.threads - decoding_));
  if (most == 0) return 0;
  if (backed_up()) {
    // What follows the head may have filled the room, but the consumer can only take the head's.
    const Slot& first = live_.begin()->second;
    return options_.ordered && *ready_.begin() == &first && first.output.empty() ? 1 : 0;
  }
  if (!options_.ordered || waiting_bytes_ <= RoomForItems() / kPassingDivisor) return most;
  // Slices that pass a unit which still waits must leave it room to be decoded on all threads.
  size_t count = 0;
  for (const Slot* ready : ready_) {
    const bool passes = Passes(*ready, waiting_) || Passes(*ready, queued_children_);
    if (count == most || (passes && ready->sharers)) break;
    ++count;
  }
  return count;
}

Slot* Schedule::TakeToPrepare() { return runnable_.empty() ? nullptr : TakeFirst(runnable_); }

Slot* Schedule::TakeToDecode() {
  if (decodable() == 0) return nullptr;
  ++decoding_;
  return TakeFirst(ready_);
}

Status Schedule::OnStep(Slot& slot, Step step, bool decoded, int64_t useful_read_ahead,
                        double now) {
  if (decoded) --decoding_;
  promised_bytes_ -= std::exchange(slot.promised_bytes, 0);
  if (auto* wait = std::get_if<Wait>(&step)) {
    slot.useful_read_ahead = useful_read_ahead;
    OnWait(slot, std::move(*wait));
    return Status::OK();
  }
  if (std::exchange(slot.opening, false)) {
    --opening_;
    opening_time_ += now - slot.opened_at;
  }
  if (std::holds_alternative<Done>(step)) {
    if (decoded) DeepenIfStarved();
    OnDone(slot);
  } else if (slot.work) {
    return Status::UnknownError("internal error: shared work may only wait and be done");
  } else if (auto* children = std::get_if<Children>(&step)) {
    if (slot.position.child != 0) return OnParts(slot, std::move(children->units));
    OnChildren(slot, std::move(children->units));
  } else {
    if (auto* item = std::get_if<Item>(&step)) OnItem(slot, std::move(*item));
    yet_to_ask_.erase(&slot);
    ready_.insert(&slot);
  }
  return Status::OK();
}

// Fresh memory is costly, so the stream fetches no further ahead than the store suggests until a
// thread runs out of work for that reason.
void Schedule::DeepenIfStarved() {
  const bool is_starved = decoding_ + std::ssize(ready_) + std::ssize(runnable_) < options_.threads;
  // One fetch can feed many units, whose ends all tell of the same wait.
  if (is_starved && fetching_ > 0 && has_held_back_ && std::exchange(may_deepen_, false)) {
    has_held_back_ = false;
    read_ahead_gain_ = std::min(2 * read_ahead_gain_, kMostReadAheadGain);
  }
}

void Schedule::OnWait(Slot& slot, Wait wait) {
  std::erase_if(wait.shared, [](const auto& work) { return work->done_; });
  // What shared work starts goes before all that it started earlier, so few files are open at once.
  first_nested_ -= std::ssize(wait.shared);
  int64_t nested = first_nested_;
  for (const std::shared_ptr<SharedWork>& work : wait.shared) {
    Slot& runner = shared_[work.get()];
    if (!runner.work) {
      runner.position = slot.work ? Position{slot.position.root, slot.position.child, nested++}
                                  : Position{slot.position.root, next_shared_++};
      runner.work = work;
      runner.unit = std::move(work->unit_);
      runnable_.insert(&runner);
    }
    runner.dependents.push_back(&slot);
  }
  // The earliest goes last, where WhatHeadWaitsFor looks.
  std::ranges::reverse(wait.shared);
  slot.wait = std::move(wait);
  slot.pending = std::ssize(slot.wait.shared);
  if (!slot.wait.ranges.empty()) {
    ++slot.pending;
    wants_bytes_.insert(&slot);
  }
  if (slot.pending == 0) runnable_.insert(&slot);
  if (slot.pending > 0 && options_.ordered && !slot.work) waiting_.insert(&slot);
}

void Schedule::OnChildren(Slot& slot, std::vector<UnitPtr> children) {
  if (children.empty()) return OnDone(slot);
  yet_to_ask_.erase(&slot);
  Position position = slot.position;
  for (UnitPtr& unit : children) {
    ++position.child;
    Slot& child = live_[position];
    child.position = position;
    child.unit = std::move(unit);
    // The first takes over its parent's place, so a file opens with its first row group.
    if (position.child == 1) {
      child.overhead = std::move(slot.overhead);
      child.output = std::move(slot.output);
      NoteYetToAsk(child, true);
      runnable_.insert(&child);
    } else {
      queued_children_.insert(&child);
    }
  }
  Remove(slot);
}

Status Schedule::OnParts(Slot& slot, std::vector<UnitPtr> parts) {
  if (parts.empty()) {
    OnDone(slot);
    return Status::OK();
  }
  Position position = slot.position;
  const auto next = live_.upper_bound(position);
  if (next != live_.end() && next->first < Position{position.root, position.child + 1})
    return Status::UnknownError("internal error: only a unit's last child may have children");
  if (!slot.sharers) {
    slot.sharers = std::make_shared<int64_t>(1);
    ++sliced_places_;
  }
  *slot.sharers += std::ssize(parts) - 1;
  for (UnitPtr& unit : parts) {
    ++position.part;
    Slot& part = live_[position];
    part.position = position;
    part.unit = std::move(unit);
    part.sharers = slot.sharers;
    part.output = std::exchange(slot.output, {});
    Activate(part);
  }
  if (yet_to_ask_.erase(&slot) > 0) yet_to_ask_.insert(&live_.at(position));
  --active_;
  Remove(slot);
  return Status::OK();
}

void Schedule::OnItem(Slot& slot, Item item) {
  rows_produced_ += item.rows;
  runtime::Reservation memory(memory_, options_.collects ? 0 : item.bytes);
  waiting_bytes_ += memory.bytes();
  if (const auto turn = turns_.find(slot.position.root); turn != turns_.end()) {
    parked_.emplace(Position{turn->second, slot.position.child, slot.position.part},
                    WaitingItem{std::move(item), std::move(memory)});
    return;
  }
  (options_.ordered ? slot.output : output_).push_back({std::move(item), std::move(memory)});
}

void Schedule::OnDone(Slot& slot) {
  yet_to_ask_.erase(&slot);
  if (const std::shared_ptr<SharedWork> work = slot.work) {
    work->done_ = true;
    for (Slot* dependent : slot.dependents) Arrive(*dependent);
    shared_.erase(work.get());
    return;
  }
  --active_;
  if (!slot.sharers || --*slot.sharers == 0) {
    --places_taken_;
    sliced_places_ -= slot.sharers ? 1 : 0;
    ++slots_finished_;
  }
  slot.finished = true;
  if (slot.output.empty()) Remove(slot);
}

void Schedule::Remove(const Slot& slot) {
  const int64_t root = slot.position.root;
  const auto next = live_.erase(live_.find(slot.position));
  const bool has_siblings = (next != live_.end() && next->first.root == root) ||
                            (next != live_.begin() && std::prev(next)->first.root == root);
  if (!has_siblings) ++roots_finished_;
  ReleaseParked();
}

std::optional<Item> Schedule::TakeItem() {
  Slot* source = options_.ordered ? head() : nullptr;
  std::deque<WaitingItem>& items = source ? source->output : output_;
  if (items.empty()) return std::nullopt;
  Item item = std::move(items.front().item);
  waiting_bytes_ -= items.front().memory.bytes();
  items.pop_front();
  if (source && source->finished && items.empty()) Remove(*source);
  if (options_.limit) item.rows = std::min(item.rows, *options_.limit - rows_delivered_);
  rows_delivered_ += item.rows;
  item.number = items_delivered_++;
  return item;
}

bool Schedule::finished() const {
  if (options_.limit && rows_delivered_ >= *options_.limit) return true;
  return closed_ && is_idle() && output_.empty();
}

bool Schedule::has_news() const {
  return !deliverable().empty() || preparable() > 0 || decodable() > 0 || finished();
}

}  // namespace calve::stream

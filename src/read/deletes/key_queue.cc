#include "read/deletes/key_queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "plan/delete_index.h"
#include "read/deletes/key_files.h"
#include "task/statistics.h"

namespace calve::read {
namespace {

// Fractions of the memory limit: keys so few that they can stay to the end; the most that are kept
// for later units, or set aside for one scope; and units that wait.
constexpr int64_t kFewKeysDivisor = 32;
constexpr int64_t kKeptKeysDivisor = 2;
constexpr int64_t kHeldUnitsDivisor = 8;
constexpr int64_t kLeastHeldUnitBytes = 32 << 20;
constexpr int64_t kBytesPerHeldUnit = 1024;
// New scopes may load this fraction of the keys again.
constexpr int64_t kMostRepeatedDivisor = 8;

// Cheaper than comparing their `DeleteScope`s, and true only where those are equal.
bool ShareScope(const format::ContentFile& a, const format::ContentFile& b) {
  return a.spec_id == b.spec_id && a.equality_ids == b.equality_ids && a.partition == b.partition;
}

std::map<std::string, task::DeleteList> ByScope(const task::DeleteList& keys) {
  std::map<std::string, task::DeleteList> by_scope;
  task::DeleteList* latest = nullptr;
  const auto list_for = [&](const format::ContentFile& file) -> task::DeleteList& {
    if (!latest || !ShareScope(file, *latest->front())) latest = &by_scope[task::DeleteScope(file)];
    return *latest;
  };
  for (const task::DeleteList::Run& run : keys.runs()) {
    if (run.pool) {
      list_for(*run.pool->front()).Append(run);
    } else {
      for (const format::ContentFilePtr& file : keys.FilesOf(run)) list_for(*file).push_back(file);
    }
  }
  return by_scope;
}

// Within one snapshot, sequence numbers tell which of a shared table's keys reach a file.
bool IsSequenced(const task::ScanTask& task) {
  const int64_t own = task.file->sequence_number.value_or(-1);
  if (task.context->table_id.empty() || !task.context->snapshot_id || own < 0) return false;
  const auto is_rank = [own](const format::ContentFilePtr& file) {
    return file->sequence_number > own && file->sequence_number <= int64_t{kHighestRank};
  };
  return std::ranges::all_of(task.deletes.runs(), [&](const task::DeleteList::Run& run) {
    const auto files = task.deletes.FilesOf(run);
    return run.pool ? is_rank(files.front()) && is_rank(files.back())
                    : std::ranges::all_of(files, is_rank);
  });
}

// A task that came as JSON has descriptions of its own.
int64_t BytesWhileHeld(const task::ScanTask& task) {
  int64_t bytes = plan::FootprintOf(*task.file) + task.deletes.bytes();
  for (const task::DeleteList::Run& run : task.deletes.runs()) {
    if (run.pool) continue;
    for (const auto& file : task.deletes.FilesOf(run)) bytes += plan::FootprintOf(*file);
  }
  return bytes;
}

template <typename Visit>
void ForEachClaim(const KeyedUnit& unit, const Visit& visit) {
  for (const WantedKeysPtr& wanted : unit.keys) {
    for (const std::shared_ptr<KeyClaim>& claim : wanted->claims) visit(*claim);
  }
}

}  // namespace

WantedKeysPtr WantedKeys::Of(const task::ScanTask& task) {
  task::DeleteList keys = task.deletes.OfKind(format::Content::kEqualityDeletes);
  if (keys.empty()) return nullptr;
  return std::make_shared<WantedKeys>(task::ScanTask{task.context, task.file, std::move(keys),
                                                     task.start, task.length, task.residual});
}

KeyQueue::KeyQueue(KeyResources& resources, bool keeps_order)
    : resources_(resources),
      keeps_order_(keeps_order),
      limit_(resources.execution.memory->limit()) {}

bool KeyQueue::has_many_keys() const { return expected_bytes_ > limit_ / kFewKeysDivisor; }

void KeyQueue::Add(KeyedUnit unit, stream::Stream& stream) {
  std::erase(unit.keys, nullptr);
  unit.turn = added_++;
  // Tasks without sequence numbers wait, since they are best taken in by the lengths of their
  // lists.
  bool may_pass = held_.empty() || (!keeps_order_ && has_many_keys());
  int64_t bytes = kBytesPerHeldUnit;
  for (const WantedKeysPtr& wanted : unit.keys) {
    bytes += BytesWhileHeld(wanted->task);
    if (IsSequenced(wanted->task)) Claim(*wanted);
    may_pass = may_pass && wanted->is_claimed && !has_many_keys();
  }
  if (may_pass) {
    ForEachClaim(unit, [](KeyClaim& claim) { claim.forecast = claim.scope->forecast(); });
    return stream.Add(std::move(unit.unit), 0, unit.turn);
  }
  held_.push_back(std::move(unit));
  held_bytes_ += bytes;
  if (held_bytes_ > std::max(limit_ / kHeldUnitsDivisor, kLeastHeldUnitBytes)) Flush(stream, false);
}

void KeyQueue::Claim(WantedKeys& wanted) {
  wanted.is_claimed = true;
  const task::DeleteList keys = std::exchange(wanted.task.deletes, {});
  for (auto& [scope, files] : ByScope(keys)) {
    const auto claim = std::make_shared<KeyClaim>(nullptr, wanted.task);
    claim->task.deletes = std::move(files);
    wanted.failure &= Within(claim->task.deletes.front()->path, ClaimScope(scope, claim));
    if (claim->scope) wanted.claims.push_back(claim);
  }
}

Status KeyQueue::ClaimScope(const std::string& name, const std::shared_ptr<KeyClaim>& claim) {
  const task::ScanContext& context = *claim->task.context;
  ARROW_ASSIGN_OR_RAISE(const std::vector<FieldPath> key,
                        EqualityKey(context, claim->task.deletes.front()->equality_ids));
  const bool is_sequenced = IsSequenced(claim->task);
  std::string whole_name = name;
  for (const FieldPath& part : key) whole_name += " " + part.field().type->ToString();
  if (is_sequenced)
    whole_name += fmt::format("\n{} {}", context.snapshot_id.value_or(0), context.table_id);

  Lineage& lineage = lineages_[whole_name];
  lineage.last_flush = flushes_;
  const std::shared_ptr<KeyScope> before = lineage.scope;
  const int64_t bytes_before = before ? before->forecast().bytes : 0;
  if (is_sequenced) {
    ClaimBySequence(lineage, claim, key);
  } else {
    while (!lineage.scope || !lineage.scope->AddByList(claim)) {
      lineage.scope = std::make_shared<KeyScope>(resources_, key);
    }
  }
  claim->scope = lineage.scope;
  expected_bytes_ =
      task::SaturatingAdd(expected_bytes_, claim->scope->forecast().bytes -
                                               (claim->scope == before ? bytes_before : 0));
  return Status::OK();
}

void KeyQueue::ClaimBySequence(Lineage& lineage, const std::shared_ptr<KeyClaim>& claim,
                               const std::vector<FieldPath>& key) {
  const task::DeleteList& files = claim->task.deletes;
  std::vector<format::ContentFilePtr> fresh;
  if (lineage.scope) fresh = lineage.scope->NewAmong(files);
  if (!lineage.scope || IsBetterStartedAnew(lineage, files, fresh)) {
    lineage.scope = std::make_shared<KeyScope>(resources_, key);
    fresh = lineage.scope->NewAmong(files);
  }
  for (const format::ContentFilePtr& file : fresh) {
    const bool is_new =
        lineage.files.insert(ankerl::unordered_dense::hash<std::string>()(file->path)).second;
    int64_t& sum = is_new ? lineage.bytes : lineage.bytes_repeated;
    sum = task::SaturatingAdd(sum, lineage.scope->BytesOf(*file));
  }
  lineage.scope->AddBySequence(claim, fresh);
}

// Where keys rise with time, each task needs few of the files, and those soon change. A new scope
// then lets the old one's keys go. Where tasks need files from all over, it would not.
bool KeyQueue::IsBetterStartedAnew(Lineage& lineage, const task::DeleteList& all,
                                   const std::vector<format::ContentFilePtr>& fresh) const {
  if (fresh.empty() || !lineage.may_start_anew) return false;
  const auto sum = [&](const auto& files) {
    int64_t bytes = 0;
    for (const auto& file : files)
      bytes = task::SaturatingAdd(bytes, lineage.scope->BytesOf(*file));
    return bytes;
  };
  // Two such scopes fit together, so that one can load while the other is used.
  const int64_t room = limit_ / kKeptKeysDivisor / 2;
  const int64_t held = lineage.scope->forecast().bytes;
  const int64_t added = sum(fresh);
  if (added <= room - held) return false;
  const int64_t shared = sum(all) - added;
  lineage.may_start_anew =
      shared <= held / 2 && lineage.bytes_repeated <= lineage.bytes / kMostRepeatedDivisor;
  return lineage.may_start_anew;
}

void KeyQueue::ClaimHeld() {
  std::vector<std::pair<std::pair<size_t, std::string_view>, WantedKeys*>> unclaimed;
  for (const KeyedUnit& unit : held_) {
    for (const WantedKeysPtr& wanted : unit.keys) {
      const task::DeleteList& files = wanted->task.deletes;
      if (!wanted->is_claimed)
        unclaimed.push_back({{files.size(), files.front()->path}, wanted.get()});
    }
  }
  std::ranges::stable_sort(unclaimed, {}, [](const auto& one) { return one.first; });
  for (const auto& [order, wanted] : unclaimed) Claim(*wanted);
}

// By partition and then by scope, each in the order of its first coming. Deletes of no partition
// count only for a task that has no others.
void KeyQueue::SortHeld() {
  std::unordered_map<std::string, size_t> partitions;
  std::unordered_map<const KeyScope*, size_t> scopes;
  std::multimap<std::pair<size_t, size_t>, KeyedUnit> sorted;
  for (KeyedUnit& unit : held_) {
    const KeyClaim* leading = nullptr;
    ForEachClaim(unit, [&](const KeyClaim& claim) {
      if (leading == nullptr || leading->task.deletes.front()->partition.empty()) leading = &claim;
    });
    std::pair<size_t, size_t> turn;
    if (leading != nullptr) {
      const std::string partition = plan::PartitionKey(*leading->task.deletes.front());
      turn = {partitions.emplace(partition, partitions.size()).first->second,
              scopes.emplace(leading->scope.get(), scopes.size()).first->second};
    }
    sorted.emplace(turn, std::move(unit));
  }
  std::ranges::move(std::views::values(sorted), held_.begin());
}

// A scope then lives only as long as the tasks that have claimed it.
void KeyQueue::ForgetScopes(bool is_last) {
  const auto forget = [&](const auto& is_forgotten) {
    std::erase_if(lineages_, [&](const auto& entry) { return is_forgotten(entry.second); });
    expected_bytes_ = 0;
    for (const auto& [name, lineage] : lineages_) {
      expected_bytes_ = task::SaturatingAdd(expected_bytes_, lineage.scope->forecast().bytes);
    }
  };
  const auto are_too_many = [&] { return expected_bytes_ > limit_ / kKeptKeysDivisor; };
  if (are_too_many()) forget([&](const Lineage& lineage) { return lineage.last_flush < flushes_; });
  if (is_last || are_too_many()) forget([](const Lineage& /*lineage*/) { return true; });
  ++flushes_;
}

void KeyQueue::Flush(stream::Stream& stream, bool is_last) {
  if (held_.empty() && !is_last) return;
  ClaimHeld();
  const bool is_large = has_many_keys();
  if (is_large && !keeps_order_) SortHeld();
  ForgetScopes(is_last);
  std::unordered_set<const KeyScope*> begun;
  for (KeyedUnit& unit : std::exchange(held_, {})) {
    int64_t bytes = 0;
    ForEachClaim(unit, [&](KeyClaim& claim) {
      claim.forecast = claim.scope->forecast();
      claim.was_given_room = begun.insert(claim.scope.get()).second;
      if (!claim.was_given_room) return;
      bytes += std::min(claim.forecast.bytes, limit_ / kKeptKeysDivisor);
      if (is_last && is_large) claim.scope->Close();
    });
    stream.Add(std::move(unit.unit), bytes, unit.turn);
  }
  held_bytes_ = 0;
}

}  // namespace calve::read

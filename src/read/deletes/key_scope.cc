#include "read/deletes/key_scope.h"

#include <algorithm>

#include "read/columns/arrow_types.h"
#include "read/deletes/key_files.h"
#include "task/statistics.h"

namespace calve::read {
namespace {

// So that no sum of absurd counts overflows.
constexpr int64_t kMostKeysInFile = int64_t{1} << 40;
// Bounds are usually cut at this length, and then tell only that the values are no shorter.
constexpr size_t kCutBoundLength = 16;
constexpr int64_t kUsualLongText = 36;
// Under a limit, a join takes this many tasks for each that was joined before, and a few more.
constexpr size_t kJoinGrowth = 16;
constexpr size_t kFirstJoinedTasks = 4;

// A writer that commits again after a failure lists a file twice.
std::string SourceName(const format::ContentFile& file) {
  return std::to_string(file.sequence_number.value_or(0)) + " " + file.path;
}

// Its bytes stand in for a count that is not recorded.
int64_t RowsIn(const format::ContentFile& file) {
  return std::clamp<int64_t>(file.record_count > 0 ? file.record_count : file.file_size, 0,
                             kMostKeysInFile);
}

int64_t RowsIn(const task::ScanTask& task) {
  const double share = static_cast<double>(task.length) /
                       static_cast<double>(std::max<int64_t>(task.file->file_size, 1));
  return static_cast<int64_t>(static_cast<double>(RowsIn(*task.file)) *
                              std::clamp(share, 0.0, 1.0));
}

int64_t TextBytes(const format::ContentFile& file, int32_t field_id) {
  const format::ColumnMetrics* metrics = file.FindMetrics(field_id);
  if (metrics == nullptr || !metrics->lower_bound || !metrics->upper_bound) return kUsualLongText;
  const size_t length = std::max(metrics->lower_bound->size(), metrics->upper_bound->size());
  return length == kCutBoundLength ? kUsualLongText : static_cast<int64_t>(length);
}

}  // namespace

KeyScope::KeyScope(KeyResources& resources, std::vector<FieldPath> key)
    : resources_(resources),
      key_(std::move(key)),
      observer_bytes_(resources.observe ? resources.observe()->bytes_per_key() : 0),
      forecast_{0, sizeof(HeldKeys)} {}

int64_t KeyScope::BytesOf(const format::ContentFile& file) const {
  int64_t width = 0;
  bool has_text = false;
  for (const FieldPath& part : key_) {
    const format::Field& field = part.field();
    if (field.type->is_nested()) continue;
    const int64_t fixed = StorageType(*field.type)->byte_width();
    has_text = has_text || fixed < 0;
    width += fixed < 0 ? TextBytes(file, field.id) : fixed;
  }
  const int64_t stored = has_text || width > 8 ? width + std::ssize(key_) + 1 : 0;
  return RowsIn(file) * std::min<int64_t>(KeyMap::kBytesPerKey + stored + observer_bytes_, 1 << 20);
}

HeldKeys::Forecast KeyScope::forecast() const {
  const std::lock_guard lock(mutex_);
  return forecast_;
}

std::optional<size_t> KeyScope::PlaceOf(const format::ContentFile& file) const {
  if (const auto found = by_address_.find(&file); found != by_address_.end()) return found->second;
  const auto found = by_name_.find(SourceName(file));
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<format::ContentFilePtr> KeyScope::NewAmong(const task::DeleteList& files) {
  std::vector<format::ContentFilePtr> fresh;
  const std::lock_guard lock(mutex_);
  known_.VisitOpen(files, [&](const format::ContentFilePtr& file) {
    const bool is_known = PlaceOf(*file).has_value();
    if (!is_known) fresh.push_back(file);
    return is_known;
  });
  return fresh;
}

void KeyScope::AddSource(const format::ContentFilePtr& file, Rank rank) {
  if (!by_name_.emplace(SourceName(*file), sources_.size()).second) return;
  by_address_.emplace(file.get(), sources_.size());
  sources_.push_back({{file, rank}});
  forecast_ = {task::SaturatingAdd(forecast_.keys, RowsIn(*file)),
               task::SaturatingAdd(forecast_.bytes, BytesOf(*file))};
}

void KeyScope::AddClaim(const std::shared_ptr<KeyClaim>& claim, Rank rank) {
  claim->rank = rank;
  while (!claims_.empty() && claims_.front().expired()) claims_.pop_front();
  claims_.push_back(claim);
  range_.Widen(claim->task, key_);
}

void KeyScope::AddBySequence(const std::shared_ptr<KeyClaim>& claim,
                             const std::vector<format::ContentFilePtr>& new_files) {
  const std::lock_guard lock(mutex_);
  for (const auto& file : new_files)
    AddSource(file, static_cast<Rank>(file->sequence_number.value_or(0)));
  AddClaim(claim, static_cast<Rank>(claim->task.file->sequence_number.value_or(0)));
}

// Ranks fall from one list's new files to the next's, so each list is the first so many sources.
bool KeyScope::AddByList(const std::shared_ptr<KeyClaim>& claim) {
  const std::lock_guard lock(mutex_);
  ankerl::unordered_dense::set<size_t> known;
  std::vector<format::ContentFilePtr> fresh;
  size_t end = 0;
  for (const format::ContentFilePtr& file : claim->task.deletes) {
    if (const std::optional<size_t> place = PlaceOf(*file)) {
      known.insert(*place);
      end = std::max(end, *place + 1);
    } else {
      fresh.push_back(file);
    }
  }
  if (known.size() != end) return false;
  if (end < sources_.size() && (!fresh.empty() || sources_[end].rank == sources_[end - 1].rank))
    return false;
  const Rank last = end == 0 ? kHighestRank : sources_[end - 1].rank;
  for (const format::ContentFilePtr& file : fresh) AddSource(file, last - 1);
  AddClaim(claim, last - (fresh.empty() ? 1 : 2));
  return true;
}

// An observer is to see every key.
void KeyScope::Close() {
  const std::lock_guard lock(mutex_);
  if (!resources_.observe) outside_ = range_.Outside(key_);
}

Works KeyScope::Request(KeyClaim& claim) {
  Works works;
  const std::lock_guard lock(mutex_);
  if (has_given_up_) return works;
  if (!held_) held_ = std::make_shared<HeldKeys>(resources_);
  loaded_.VisitOpen(claim.task.deletes, [&](const format::ContentFilePtr& file) {
    Source& source = sources_.at(PlaceOf(*file).value_or(SIZE_MAX));
    if (source.is_loaded) return true;
    if (!source.load) source.load = Load(source, *claim.task.context);
    works.push_back(source.load);
    return false;
  });
  held_->Expect(claim.forecast, claim.was_given_room && !works.empty() && !leaves_keys_out_);
  return works;
}

std::shared_ptr<stream::SharedWork> KeyScope::Load(Source& source,
                                                   const task::ScanContext& context) {
  const expr::ExprPtr outside = MayHaveKeys(outside_, *source.file) ? outside_ : nullptr;
  leaves_keys_out_ = leaves_keys_out_ || outside;
  const auto is_closed = [this] { return has_given_up_.load(); };
  DeleteObserver* const observer = held_->observer();
  const auto publish = [this, &source] {
    const std::lock_guard lock(mutex_);
    source.is_loaded = true;
  };
  const auto add = [this, &source, outside](KeyArrays keys) {
    return OnKeys(source, outside, keys);
  };
  const auto end = [this, &source, publish](int64_t count) {
    OnRead(source, count);
    if (!resources_.observe) publish();
    return Status::OK();
  };
  stream::UnitPtr unit = ReadKeys(source.file, key_, context, resources_.open,
                                  {add, is_closed, end, observer == nullptr});
  if (observer != nullptr)
    unit = UntilClosed(observer->Wrap(*source.file, std::move(unit), publish), is_closed);
  return std::make_shared<stream::SharedWork>(std::move(unit));
}

Status KeyScope::OnKeys(const Source& source, const expr::ExprPtr& outside, KeyArrays keys) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<HeldKeys> held = held_;
  lock.unlock();
  const std::vector<uint8_t> keep =
      outside ? KeysInside(outside, key_, keys) : std::vector<uint8_t>();
  if (!held || held->Add(*source.file, keys, keep, source.rank)) return Status::OK();
  lock.lock();
  GiveUp();
  return Status::OK();
}

void KeyScope::OnRead(const Source& source, int64_t count) {
  const std::lock_guard lock(mutex_);
  NoteRead(*source.file, count, *resources_.execution.recorder,
           held_ ? held_->observer() : nullptr);
}

void KeyScope::GiveUp() {
  has_given_up_ = true;
  held_.reset();
}

Result<std::shared_ptr<stream::SharedWork>> KeyScope::Settle(KeyClaim& claim,
                                                             const FileReader* file,
                                                             FileDeletes& deletes) {
  std::unique_lock lock(mutex_);
  if (claim.is_settled) return nullptr;
  if (const expr::ExprPtr outside = outside_; held_ && leaves_keys_out_) {
    lock.unlock();
    const bool is_served = file != nullptr && ProvesNoKeys(outside, *file, claim.task);
    lock.lock();
    if (!is_served) GiveUp();
  }
  if (!held_ && !claim.joined) Join(claim);
  if (claim.join) return std::exchange(claim.join, nullptr);
  claim.is_settled = true;
  if (held_) {
    deletes.by_key.push_back(
        {{held_, &held_->table()}, nullptr, key_, claim.rank, held_->observer()});
    return nullptr;
  }
  lock.unlock();
  // The columns that a file is read for decide where its batches end.
  const bool keeps_fields = resources_.is_ordered && !claim.task.context->projection.empty();
  ARROW_ASSIGN_OR_RAISE(auto rows, claim.joined->TakeRows(resources_));
  deletes.by_key.push_back(
      {nullptr, std::move(rows), keeps_fields ? key_ : std::vector<FieldPath>()});
  return nullptr;
}

// One reading of the keys serves as many of the tasks that are left as a join can take.
void KeyScope::Join(KeyClaim& first) {
  KeyJoin join{key_};
  std::vector<bool> is_needed(sources_.size());
  task::DeleteChecklist visited;
  int64_t rows_left = MostJoinedRows(resources_.execution.memory->limit());
  const auto add = [&](KeyClaim& claim) {
    rows_left -= RowsIn(claim.task);
    claim.joined = join.tasks.emplace_back(std::make_shared<JoinedTask>(claim.task, claim.rank));
    visited.VisitOpen(claim.task.deletes, [&](const format::ContentFilePtr& file) {
      is_needed.at(PlaceOf(*file).value_or(SIZE_MAX)) = true;
      return true;
    });
  };
  add(first);
  std::vector<std::shared_ptr<KeyClaim>> others;
  // Under a limit the first few may be enough.
  const size_t most =
      first.task.context->limit
          ? std::min(kJoinGrowth * tasks_joined_ + kFirstJoinedTasks, kMostJoinedTasks)
          : kMostJoinedTasks;
  for (; !claims_.empty() && join.tasks.size() < most; claims_.pop_front()) {
    std::shared_ptr<KeyClaim> claim = claims_.front().lock();
    if (!claim || claim->is_settled || claim->joined) continue;
    if (RowsIn(claim->task) > rows_left) break;
    add(*others.emplace_back(std::move(claim)));
  }
  for (size_t place = 0; place < sources_.size(); ++place) {
    if (!is_needed[place]) continue;
    const RankedFile& source = join.files.emplace_back(sources_[place]);
    join.keys = task::SaturatingAdd(join.keys, RowsIn(*source.file));
    join.bytes = task::SaturatingAdd(join.bytes, BytesOf(*source.file));
  }
  tasks_joined_ += join.tasks.size();
  first.join = StartJoin(resources_, std::move(join));
  for (const std::shared_ptr<KeyClaim>& claim : others) claim->join = first.join;
}

}  // namespace calve::read

#include "read/deletes/key_join.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "read/deletes/key_files.h"
#include "read/deletes/key_spill.h"
#include "runtime/sieve.h"

namespace calve::read {
namespace {

// The fractions of the memory limit that a join takes: while it reads, for pages and the sieve; and
// while it matches, for maps and for a bit a row.
constexpr int64_t kPagesDivisor = 8;
constexpr int64_t kSieveDivisor = 16;
constexpr int64_t kMapsDivisor = 4;
constexpr int64_t kRowBitsDivisor = 8;
// Under a tiny limit it takes this one's fractions, since less would save nothing that counts.
constexpr int64_t kLeastJoinLimit = 1 << 20;

// A bucket of this size is matched within a core's cache.
constexpr int64_t kBestBucketBytes = 1 << 20;
constexpr int64_t kMostBuckets = 4096;
constexpr int64_t kSmallestPage = 16 << 10;
constexpr int64_t kLargestPage = 64 << 10;
// Each holds its footer from the start, so not all files are begun at once.
constexpr size_t kFilesAtOnce = 256;
constexpr size_t kEntriesAhead = 8;
// A row's number is its task's, and then this many bits of its position.
constexpr int kPositionBits = 40;
constexpr int64_t kPositionMask = (int64_t{1} << kPositionBits) - 1;

// Calls a function until it says that it is done.
class RepeatUnit final : public stream::Unit {
 public:
  RepeatUnit(std::string name, std::function<Result<bool>()> step)
      : name_(std::move(name)), step_(std::move(step)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    ARROW_ASSIGN_OR_RAISE(const bool is_done, step_());
    return is_done ? stream::Step(stream::Done{}) : stream::Wait{};
  }
  const std::string& name() const override { return name_; }

 private:
  const std::string name_;
  const std::function<Result<bool>()> step_;
};

// Its own steps only start works and wait for them. Those refer to it, and run side by side.
class JoinUnit final : public stream::Unit {
 public:
  JoinUnit(KeyResources& resources, KeyJoin join, std::shared_ptr<stream::SharedWork> earlier)
      : resources_(resources),
        join_(std::move(join)),
        limit_(std::max(memory()->limit(), kLeastJoinLimit)),
        earlier_(std::move(earlier)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (earlier_) return stream::Wait{.shared = {std::exchange(earlier_, nullptr)}};
    if (!keys_) Begin();
    if (next_file_ < join_.files.size())
      return NextWorks(next_file_, join_.files.size(), &JoinUnit::ReadFile);
    if (!rows_) {
      ARROW_RETURN_NOT_OK(keys_->Finish());
      rows_.emplace(resources_.spill_directory, shape_, memory());
    }
    if (next_task_ < join_.tasks.size())
      return NextWorks(next_task_, join_.tasks.size(), &JoinUnit::ReadTask);
    if (deleted_.empty()) {
      ARROW_RETURN_NOT_OK(rows_->Finish());
      return StartMatching();
    }
    ARROW_RETURN_NOT_OK(PutFindingsAside());
    return stream::Done{};
  }

  const std::string& name() const override { return join_.tasks.front()->task.file->path; }

 private:
  const std::shared_ptr<runtime::MemoryAccount>& memory() const {
    return resources_.execution.memory;
  }
  runtime::Recorder& recorder() const { return *resources_.execution.recorder; }

  void Begin() {
    if (resources_.observe) observer_ = resources_.observe();
    const int64_t for_pages = limit_ / kPagesDivisor;
    const int64_t most = std::min(for_pages / kSmallestPage, kMostBuckets);
    const auto buckets = std::bit_floor(
        static_cast<size_t>(std::clamp<int64_t>(join_.bytes / (kBestBucketBytes / 2), 1, most)));
    shape_ = {buckets, std::min(for_pages / static_cast<int64_t>(buckets), kLargestPage)};
    keys_.emplace(resources_.spill_directory,
                  KeySpill::Shape{buckets, shape_.page_bytes, sizeof(uint32_t)}, memory());
    sieve_.emplace(join_.keys, limit_ / kSieveDivisor, memory());
  }

  stream::Wait NextWorks(size_t& next, size_t count, stream::UnitPtr (JoinUnit::*make)(size_t)) {
    Works works;
    for (; next < count && works.size() < kFilesAtOnce; ++next) {
      works.push_back(std::make_shared<stream::SharedWork>((this->*make)(next)));
    }
    return {.shared = std::move(works)};
  }

  stream::UnitPtr ReadFile(size_t index) {
    const format::ContentFilePtr& file = join_.files[index].file;
    const auto add = [this, index](KeyArrays parts) {
      KeyRows rows(parts);
      sieve_->AddAll(rows.hashes());
      recorder().Add(&Metrics::delete_keys_loaded, parts.front()->length);
      return keys_->Add(rows, {}, index, nullptr);
    };
    const auto end = [this, &file](int64_t count) {
      NoteRead(*file, count, recorder(), observer_.get());
      return Status::OK();
    };
    stream::UnitPtr unit = ReadKeys(file, join_.key, *join_.tasks.front()->task.context,
                                    resources_.open, {add, nullptr, end, !observer_});
    return observer_ ? observer_->Wrap(*file, std::move(unit), [] {}) : std::move(unit);
  }

  stream::UnitPtr ReadTask(size_t index) {
    JoinedTask& joined = *join_.tasks[index];
    const auto add = [this, index](KeyArrays columns) { return AddRows(index, columns); };
    stream::UnitPtr unit =
        ReadRowKeys(joined.task, join_.key, resources_.open, {add, nullptr, nullptr, !observer_});
    if (!observer_) return unit;
    return observer_->WrapData(std::move(unit),
                               [&joined](Status failure) { joined.failure = std::move(failure); });
  }

  Status AddRows(size_t index, KeyArrays columns) {
    const std::span positions(columns.back()->GetValues<int64_t>(1), columns.back()->length);
    if (positions.front() < 0 || positions.back() > kPositionMask) {
      return Status::Invalid("the file numbers a row ", positions.back(),
                             ", which no file can hold");
    }
    {
      JoinedTask& joined = *join_.tasks[index];
      const std::lock_guard lock(mutex_);
      joined.first_row =
          std::min(joined.end_row > 0 ? joined.first_row : INT64_MAX, positions.front());
      joined.end_row = std::max(joined.end_row, positions.back() + 1);
    }
    KeyRows rows(columns.first(columns.size() - 1));
    std::vector<uint8_t> may_match(positions.size());
    std::ranges::transform(rows.hashes(), may_match.begin(),
                           [&](uint64_t hash) { return sieve_->MayHave(hash); });
    return rows_->Add(rows, may_match, uint64_t{index} << kPositionBits, positions.data());
  }

  stream::Wait StartMatching() {
    sieve_.reset();
    for (const auto& joined : join_.tasks) {
      deleted_.emplace_back(joined->first_row, joined->end_row, memory());
      task_ranks_.push_back(joined->rank);
    }
    int64_t entries = 0;
    for (size_t bucket = 0; bucket < shape_.buckets; ++bucket) entries += keys_->entries(bucket);
    // A map may be copied as it grows, and an observer needs a second.
    const int64_t maps = observer_ ? 3 : 2;
    const int64_t bytes_per_key =
        maps * (keys_->bytes() / std::max<int64_t>(entries, 1) + KeyMap::kBytesPerKey);
    const int64_t for_bucket =
        entries / static_cast<int64_t>(shape_.buckets) * bytes_per_key + kLargestPage;
    const int64_t for_maps = limit_ / kMapsDivisor;
    const int64_t lanes =
        std::clamp<int64_t>(for_maps / for_bucket, 1, resources_.execution.resources->threads);
    keys_at_once_ = std::max<int64_t>(for_maps / lanes / bytes_per_key, 1);
    maps_memory_ = runtime::Reservation(memory(), std::min(for_maps, lanes * for_bucket));
    Works works;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      auto step = [this, cursor = std::make_shared<KeySpill::Cursor>()]() -> Result<bool> {
        const size_t bucket = next_bucket_++;
        if (bucket >= shape_.buckets) return true;
        ARROW_RETURN_NOT_OK(Match(bucket, *cursor));
        return false;
      };
      works.push_back(std::make_shared<stream::SharedWork>(
          std::make_unique<RepeatUnit>(name(), std::move(step))));
    }
    return {.shared = std::move(works)};
  }

  // A bucket whose keys do not fit is taken in parts, and its rows are read for each.
  Status Match(size_t bucket, KeySpill::Cursor& cursor) {
    if (rows_->pages(bucket) == 0) return Status::OK();
    const int64_t expected = std::min(keys_->entries(bucket), keys_at_once_);
    for (size_t first = 0, end = 0; first < keys_->pages(bucket); first = end) {
      KeyMap keys;
      keys.Reserve(expected, expected);
      for (; end < keys_->pages(bucket) && keys.size() < keys_at_once_; ++end) {
        ARROW_ASSIGN_OR_RAISE(const auto entries, cursor.Read(*keys_, bucket, end));
        keys.Reserve(std::ssize(entries), expected);
        ForEach(entries, keys, [&](const KeySpill::Entry& entry) {
          keys.Raise(entry.key, join_.files[entry.number].rank);
        });
      }
      KeyMap oldest;
      ARROW_RETURN_NOT_OK(MatchRows(bucket, keys, oldest, cursor));
      for (size_t page = first; page < end && oldest.size() > 0; ++page) {
        ARROW_ASSIGN_OR_RAISE(const auto entries, cursor.Read(*keys_, bucket, page));
        TellOfMatches(entries, oldest);
      }
    }
    return Status::OK();
  }

  template <typename Visit>
  static void ForEach(std::span<const KeySpill::Entry> entries, const KeyMap& map,
                      const Visit& visit) {
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i + kEntriesAhead < entries.size()) map.PrefetchSlot(entries[i + kEntriesAhead].key.hash);
      visit(entries[i]);
    }
  }

  // For an observer, `oldest` gets each key that deletes a row, with the lowest rank of such a row
  // turned upside down.
  Status MatchRows(size_t bucket, const KeyMap& keys, KeyMap& oldest, KeySpill::Cursor& cursor) {
    for (size_t page = 0; page < rows_->pages(bucket); ++page) {
      ARROW_ASSIGN_OR_RAISE(const auto entries, cursor.Read(*rows_, bucket, page));
      if (observer_) oldest.Reserve(std::ssize(entries), keys.size());
      ForEach(entries, keys, [&](const KeySpill::Entry& row) {
        const size_t task = row.number >> kPositionBits;
        if (keys.RankOf(row.key) <= task_ranks_[task]) return;
        deleted_[task].Add(static_cast<int64_t>(row.number) & kPositionMask);
        if (observer_) oldest.Raise(row.key, kHighestRank - task_ranks_[task]);
      });
    }
    return Status::OK();
  }

  void TellOfMatches(std::span<const KeySpill::Entry> entries, const KeyMap& oldest) const {
    const RankedFile* told = nullptr;
    ForEach(entries, oldest, [&](const KeySpill::Entry& entry) {
      const RankedFile& source = join_.files[entry.number];
      if (&source == told || kHighestRank - oldest.RankOf(entry.key) >= source.rank) return;
      observer_->OnMatch(*source.file);
      told = &source;
    });
  }

  Status PutFindingsAside() {
    for (size_t task = 0; task < deleted_.size(); ++task) {
      ARROW_ASSIGN_OR_RAISE(join_.tasks[task]->bits,
                            resources_.findings.Write(deleted_[task].bytes()));
    }
    recorder().Add(&Metrics::delete_bytes_spilled, keys_->bytes() + rows_->bytes());
    return Status::OK();
  }

  KeyResources& resources_;
  const KeyJoin join_;
  const int64_t limit_;
  std::shared_ptr<stream::SharedWork> earlier_;
  std::unique_ptr<DeleteObserver> observer_;
  KeySpill::Shape shape_;

  size_t next_file_ = 0;
  std::optional<KeySpill> keys_;
  /// Keeps off the disk most rows that no key matches.
  std::optional<runtime::Sieve> sieve_;

  size_t next_task_ = 0;
  std::optional<KeySpill> rows_;
  /// Guards the tasks' first and last rows.
  std::mutex mutex_;

  std::atomic<size_t> next_bucket_ = 0;
  int64_t keys_at_once_ = 0;
  runtime::Reservation maps_memory_;
  std::vector<Rank> task_ranks_;
  std::vector<DeletedRows> deleted_;
};

}  // namespace

Result<std::shared_ptr<const DeletedRows>> JoinedTask::TakeRows(
    const KeyResources& resources) const {
  ARROW_RETURN_NOT_OK(failure);
  auto rows = std::make_shared<DeletedRows>(first_row, end_row, resources.execution.memory);
  ARROW_RETURN_NOT_OK(resources.findings.Take(bits, rows->bytes().data()));
  return rows;
}

int64_t MostJoinedRows(int64_t memory_limit) {
  return std::max(memory_limit, kLeastJoinLimit) / kRowBitsDivisor * 8;
}

std::shared_ptr<stream::SharedWork> StartJoin(KeyResources& resources, KeyJoin join) {
  const std::lock_guard lock(resources.joins_mutex);
  resources.last_join = std::make_shared<stream::SharedWork>(
      std::make_unique<JoinUnit>(resources, std::move(join), resources.last_join));
  return resources.last_join;
}

}  // namespace calve::read

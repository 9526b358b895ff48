#include "read/deletes/delete_set.h"

#include <algorithm>

#include "read/file_format.h"

namespace calve::read {
namespace {

// Set aside for each key until its file is loaded, so that open-ahead does not start more loads
// than will fit.
constexpr int64_t kExpectedBytesPerKey = 64;

}  // namespace

int64_t ExpectedKeyBytes(int64_t keys, int64_t limit) {
  return std::clamp<int64_t>(keys, 0, limit / kExpectedBytesPerKey) * kExpectedBytesPerKey;
}

Status CheckDeletesFit(int64_t bytes, int64_t limit) {
  if (bytes <= limit) return Status::OK();
  return Status::OutOfMemory("these deletes need at least ", bytes,
                             " bytes, more than the whole memory limit of ", limit,
                             "; raise the memory limit");
}

DeleteSet::DeleteSet(stream::Execution execution, std::function<void()> on_resized)
    : execution_(std::move(execution)),
      on_resized_(std::move(on_resized)),
      memory_(execution_.memory, 0) {}

template <typename MakeUnit>
std::shared_ptr<stream::SharedWork> DeleteSet::WorkFor(const format::ContentFile& file,
                                                       const MakeUnit& make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<stream::SharedWork>& work = works_[file.path];
  if (!work) {
    work = std::make_shared<stream::SharedWork>(make());
    expected_bytes_ += ExpectedKeyBytes(file.record_count, execution_.memory->limit());
  }
  return work;
}

std::vector<format::ContentFilePtr> DeleteSet::Unloaded(
    const std::vector<format::ContentFilePtr>& files) {
  std::vector<format::ContentFilePtr> unloaded;
  const std::lock_guard lock(mutex_);
  std::ranges::copy_if(files, std::back_inserter(unloaded),
                       [&](const auto& file) { return !loaded_keys_.contains(file); });
  return unloaded;
}

bool DeleteSet::IsOutgrownBy(const std::vector<format::ContentFilePtr>& files, int64_t capacity) {
  const std::lock_guard lock(mutex_);
  int64_t lacking = 0;
  size_t shared = 0;
  for (const format::ContentFilePtr& file : files) {
    if (loaded_keys_.contains(file) || works_.contains(file->path)) {
      ++shared;
    } else {
      lacking += ExpectedKeyBytes(file->record_count, capacity);
    }
  }
  return lacking > 0 && shared < works_.size() &&
         std::max(bytes(), expected_bytes_) + lacking > capacity;
}

OnDeletesRead DeleteSet::CheckCount(format::ContentFilePtr file, const task::ScanContext& context) {
  return [this, file = std::move(file), trusted = context.trust_record_counts](int64_t count) {
    execution_.recorder->Add(&Metrics::delete_files_loaded);
    return trusted ? CheckRowCount(count, *file) : Status::OK();
  };
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadPositions(const format::ContentFilePtr& file,
                                                             const task::ScanContext& context,
                                                             const OpenDeleteFile& open) {
  return WorkFor(*file, [&] {
    return ReadPositions(file, open, positions_,
                         [this, check = CheckCount(file, context)](int64_t count) {
                           ARROW_RETURN_NOT_OK(check(count));
                           return Resize(BytesOf(positions_));
                         });
  });
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadKeys(const format::ContentFilePtr& file,
                                                        int64_t sequence_number,
                                                        const std::vector<FieldPath>& key,
                                                        const task::ScanContext& context,
                                                        const OpenDeleteFile& open) {
  return WorkFor(*file, [&] {
    auto expected = std::make_shared<runtime::Reservation>(
        execution_.memory, ExpectedKeyBytes(file->record_count, execution_.memory->limit()));

    auto add = [this, sequence_number, expected](const std::vector<ArrayPtr>& parts) {
      keys_.Add(parts, sequence_number);
      const int64_t loaded = parts.front()->length * kExpectedBytesPerKey;
      expected->Resize(std::max<int64_t>(expected->bytes() - loaded, 0));
      return Resize(keys_.bytes());
    };
    auto finish = [this, file, check = CheckCount(file, context)](int64_t count) {
      ARROW_RETURN_NOT_OK(check(count));
      const std::lock_guard lock(mutex_);
      loaded_keys_.insert(file);
      return Status::OK();
    };
    return ReadKeys(file, key, context, open, std::move(add), std::move(finish));
  });
}

Status DeleteSet::Resize(int64_t bytes) {
  ARROW_RETURN_NOT_OK(CheckDeletesFit(bytes, execution_.memory->limit()));
  {
    const std::lock_guard lock(mutex_);
    memory_.Resize(std::max(bytes, memory_.bytes()));
    bytes_ = memory_.bytes();
  }
  on_resized_();
  return Status::OK();
}

const PositionSet* DeleteSet::PositionsOf(const std::string& data_path) const {
  const auto found = positions_.find(data_path);
  return found == positions_.end() ? nullptr : &found->second;
}

}  // namespace calve::read

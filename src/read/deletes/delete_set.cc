#include "read/deletes/delete_set.h"

#include <algorithm>

#include "read/deletes/key_forecast.h"

namespace calve::read {
namespace {

std::string KeyWorkName(const format::ContentFile& file) {
  return std::to_string(file.sequence_number.value_or(0)) + " " + file.path;
}

}  // namespace

Status CheckDeletesFit(int64_t bytes, int64_t limit) {
  if (bytes <= limit) return Status::OK();
  return Status::OutOfMemory("these deletes need at least ", bytes,
                             " bytes, more than the whole memory limit of ", limit,
                             "; raise the memory limit");
}

DeleteSet::DeleteSet(stream::Execution execution, std::function<void()> on_resized,
                     std::unique_ptr<DeleteObserver> observer)
    : execution_(std::move(execution)),
      on_resized_(std::move(on_resized)),
      observer_(std::move(observer)),
      memory_(execution_.memory, 0) {}

std::vector<format::ContentFilePtr> DeleteSet::Unloaded(const task::DeleteList& files) {
  std::vector<format::ContentFilePtr> unloaded;
  const std::lock_guard lock(mutex_);
  loaded_runs_.VisitOpen(files, [&](const format::ContentFilePtr& file) {
    const bool is_loaded = loaded_keys_.contains(file);
    if (!is_loaded) unloaded.push_back(file);
    return is_loaded;
  });
  return unloaded;
}

bool DeleteSet::IsOutgrownBy(const std::vector<format::ContentFilePtr>& unloaded, size_t needed,
                             int64_t capacity) {
  const std::lock_guard lock(mutex_);
  int64_t lacking = 0;
  size_t shared = needed;
  for (const format::ContentFilePtr& file : unloaded) {
    if (key_works_.contains(KeyWorkName(*file))) continue;
    --shared;
    lacking += ExpectedKeyBytes(file->record_count, capacity);
  }
  return lacking > 0 && shared < key_works_.size() &&
         std::max(bytes(), expected_bytes_) + lacking > capacity;
}

std::shared_ptr<stream::SharedWork> DeleteSet::AsWork(const format::ContentFile& file,
                                                      stream::UnitPtr load) {
  return std::make_shared<stream::SharedWork>(observer_ ? observer_->Wrap(file, std::move(load))
                                                        : std::move(load));
}

void DeleteSet::OnRead(const format::ContentFile& file, int64_t count) {
  execution_.recorder->Add(&Metrics::delete_files_loaded);
  if (observer_) observer_->OnRead(file, count);
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadPositions(const format::ContentFilePtr& file,
                                                             const task::ScanContextPtr& context,
                                                             const OpenDeleteFile& open) {
  const std::lock_guard lock(mutex_);
  if (positions_work_) return positions_work_;
  auto finish = [this, file](int64_t count) {
    OnRead(*file, count);
    has_positions_ = true;
    return Resize(BytesOf(positions_));
  };
  positions_work_ =
      AsWork(*file, ReadPositions(file, context, open, positions_, std::move(finish)));
  return positions_work_;
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadKeys(const format::ContentFilePtr& file,
                                                        int64_t sequence_number,
                                                        const std::vector<FieldPath>& key,
                                                        const task::ScanContext& context,
                                                        const OpenDeleteFile& open) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<stream::SharedWork>& work = key_works_[KeyWorkName(*file)];
  if (work) return work;
  // Set aside until the keys are loaded, so that open-ahead does not start more loads than will
  // fit.
  auto expected = std::make_shared<runtime::Reservation>(
      execution_.memory, ExpectedKeyBytes(file->record_count, execution_.memory->limit()));
  expected_bytes_ += expected->bytes();

  auto add = [this, file, sequence_number, expected](const std::vector<ArrayPtr>& parts) {
    keys_.Add(parts, sequence_number);
    if (observer_) observer_->OnKeys(*file, parts, sequence_number);
    expected->Resize(expected->bytes() -
                     ExpectedKeyBytes(parts.front()->length, expected->bytes()));
    return Resize(keys_.bytes() + (observer_ ? observer_->bytes() : 0));
  };
  auto finish = [this, file](int64_t count) {
    OnRead(*file, count);
    const std::lock_guard relock(mutex_);
    loaded_keys_.insert(file);
    return Status::OK();
  };
  work = AsWork(*file, ReadKeys(file, key, context, open, std::move(add), std::move(finish)));
  return work;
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

}  // namespace calve::read

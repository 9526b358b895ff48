#include "read/deletes/position_source.h"

namespace calve::read {

Status CheckDeletesFit(int64_t bytes, int64_t limit) {
  if (bytes <= limit) return Status::OK();
  return Status::OutOfMemory("these deletes need at least ", bytes,
                             " bytes, more than the whole memory limit of ", limit,
                             "; raise the memory limit");
}

PositionSource::PositionSource(stream::Execution execution, std::function<void()> on_loaded,
                               std::unique_ptr<DeleteObserver> observer)
    : execution_(std::move(execution)),
      on_loaded_(std::move(on_loaded)),
      observer_(std::move(observer)) {}

std::shared_ptr<stream::SharedWork> PositionSource::Load(const format::ContentFilePtr& file,
                                                         const task::ScanContextPtr& context,
                                                         const OpenDeleteFile& open,
                                                         VectorBlocks& blocks) {
  const std::lock_guard lock(mutex_);
  if (work_) return work_;
  const auto publish = [this] {
    is_loaded_ = true;
    on_loaded_();
  };
  auto finish = [this, file, publish](int64_t count) -> Status {
    NoteRead(*file, count, *execution_.recorder, observer_.get());
    const int64_t bytes = BytesOf(positions_);
    ARROW_RETURN_NOT_OK(CheckDeletesFit(bytes, execution_.memory->limit()));
    memory_ = runtime::Reservation(execution_.memory, bytes);
    if (!observer_) publish();
    return Status::OK();
  };
  stream::UnitPtr unit = ReadPositions(file, context, open, blocks, positions_, std::move(finish));
  work_ = std::make_shared<stream::SharedWork>(
      observer_ ? observer_->Wrap(*file, std::move(unit), publish) : std::move(unit));
  return work_;
}

}  // namespace calve::read

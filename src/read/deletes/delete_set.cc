#include "read/deletes/delete_set.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "format/metadata_columns.h"
#include "read/filter/column_values.h"
#include "stream/file_bytes.h"
#include "stream/inline_unit.h"

namespace calve::read {
namespace {

using format::TypeId;

// Set aside for each key until its file is loaded, so that open-ahead does not start more loads
// than will fit.
constexpr int64_t kExpectedBytesPerKey = 64;

const arrow::RecordBatch& BatchOf(const stream::Item& item) {
  return *static_cast<const arrow::RecordBatch*>(item.value.get());
}

task::ScanTask WholeFile(const format::ContentFilePtr& file, task::ScanContextPtr context) {
  return {std::move(context), file, {}, 0, file->file_size, expr::True()};
}

task::ScanContextPtr PositionDeleteContext() {
  static const task::ScanContextPtr context = [] {
    auto made = std::make_shared<task::ScanContext>();
    made->schema =
        format::Schema::Make(
            {{format::kDeletePathColumnId, "file_path", format::Primitive(TypeId::kString), true},
             {format::kDeletePosColumnId, "pos", format::Primitive(TypeId::kLong), true}})
            .ValueOrDie();
    made->name_mapping.emplace();
    for (const format::Field& field : made->schema->fields()) {
      made->name_mapping->push_back({field.id, {field.name}});
    }
    made->trust_record_counts = false;
    return made;
  }();
  return context;
}

}  // namespace

int64_t ExpectedKeyBytes(int64_t keys, int64_t limit) {
  return std::clamp<int64_t>(keys, 0, limit / kExpectedBytesPerKey) * kExpectedBytesPerKey;
}

// Reads by the manifest's offset and size alone: some writers leave out the Puffin footer.
class DeleteSet::VectorUnit final : public stream::Unit {
 public:
  VectorUnit(DeleteSet& set, format::ContentFilePtr file)
      : set_(set), file_(std::move(file)), bytes_(file_->path, file_->file_size, {}) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    const io::ByteRange range{file_->content_offset.value_or(0), file_->content_size.value_or(0)};
    bytes_.Add(std::move(fetched));
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, bytes_.Want({range}));
    if (wait) return std::move(*wait);
    ARROW_ASSIGN_OR_RAISE(const auto blob, bytes_.Get(range));
    ARROW_ASSIGN_OR_RAISE(PositionSet positions,
                          PositionSet::FromDeletionVector(std::string_view(*blob)));
    if (positions.size() != file_->record_count) {
      return Status::Invalid("a deletion vector has ", positions.size(),
                             " positions, but its manifest records ", file_->record_count);
    }
    set_.positions_.emplace(file_->referenced_data_file.value_or(""), std::move(positions));
    ARROW_RETURN_NOT_OK(set_.FinishPositions());
    return stream::Done{};
  }
  const std::string& name() const override { return file_->path; }

 private:
  DeleteSet& set_;
  format::ContentFilePtr file_;
  stream::FileBytes bytes_;
};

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

bool DeleteSet::IsOutgrownBy(const std::vector<format::ContentFilePtr>& files, int64_t capacity) {
  const std::lock_guard lock(mutex_);
  int64_t lacking = 0;
  size_t shared = 0;
  for (const format::ContentFilePtr& file : files) {
    if (works_.contains(file->path)) {
      ++shared;
    } else {
      lacking += ExpectedKeyBytes(file->record_count, capacity);
    }
  }
  return lacking > 0 && shared < works_.size() &&
         std::max(bytes(), expected_bytes_) + lacking > capacity;
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadVector(const format::ContentFilePtr& file) {
  return WorkFor(*file, [&] { return std::make_unique<VectorUnit>(*this, file); });
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadPositions(const format::ContentFilePtr& file,
                                                             const OpenDeleteFile& open) {
  return WorkFor(*file, [&] {
    const task::ScanContextPtr context = PositionDeleteContext();
    return std::make_unique<stream::InlineUnit>(
        open(WholeFile(file, context), context->schema->fields(), {}, /*compact=*/true),
        [this](const stream::Item& batch) { return AddPositions(batch); },
        [this] { return FinishPositions(); });
  });
}

Status DeleteSet::AddPositions(const stream::Item& batch) {
  const arrow::ArrayData& path_column = *BatchOf(batch).column_data()[0];
  const arrow::ArrayData& position_column = *BatchOf(batch).column_data()[1];
  const std::span positions(position_column.GetValues<uint64_t>(1), position_column.length);
  if (path_column.GetNullCount() > 0 || position_column.GetNullCount() > 0 ||
      std::ranges::any_of(positions, [](uint64_t position) { return position > INT64_MAX; })) {
    return Status::Invalid("a position delete is null or negative");
  }
  const bool is_dictionary = path_column.dictionary != nullptr;
  const int32_t* indices = is_dictionary ? path_column.GetValues<int32_t>(1) : nullptr;
  const ByteValues paths(is_dictionary ? *path_column.dictionary : path_column,
                         *format::Primitive(TypeId::kString));
  for (size_t first = 0, end = 0; first < positions.size(); first = end) {
    const std::string_view path = paths[is_dictionary ? indices[first] : first];
    while (end < positions.size() &&
           (is_dictionary ? indices[end] == indices[first] : paths[end] == path)) {
      ++end;
    }
    positions_[std::string(path)].Add(positions.subspan(first, end - first));
  }
  return Status::OK();
}

Status DeleteSet::FinishPositions() {
  int64_t bytes = 0;
  for (const auto& [path, positions] : positions_) bytes += std::ssize(path) + positions.bytes();
  execution_.recorder->Add(&Metrics::delete_files_loaded);
  return Resize(bytes);
}

std::shared_ptr<stream::SharedWork> DeleteSet::LoadKeys(const format::ContentFilePtr& file,
                                                        int64_t sequence_number,
                                                        const std::vector<FieldPath>& key,
                                                        const task::ScanContext& context,
                                                        const OpenDeleteFile& open) {
  return WorkFor(*file, [&] {
    // With no specs, a key is never filled in from a partition value.
    auto own_context = std::make_shared<task::ScanContext>();
    own_context->schema = context.schema;
    own_context->name_mapping = context.name_mapping;
    own_context->missing_field_ids = context.missing_field_ids == task::MissingFieldIds::kByName
                                         ? context.missing_field_ids
                                         : task::MissingFieldIds::kRefuse;
    own_context->trust_record_counts = false;
    std::vector<format::Field> columns;
    columns.reserve(key.size());
    for (const FieldPath& part : key) columns.push_back(part.column);
    auto expected = std::make_shared<runtime::Reservation>(
        execution_.memory, ExpectedKeyBytes(file->record_count, execution_.memory->limit()));

    auto add = [this, key, sequence_number, expected](const stream::Item& batch) -> Status {
      std::vector<ArrayPtr> parts = BatchOf(batch).column_data();
      for (size_t i = 0; i < parts.size(); ++i) {
        ARROW_ASSIGN_OR_RAISE(parts[i], Flatten(parts[i], key[i].depth));
      }
      keys_.Add(parts, sequence_number);
      expected->Resize(std::max<int64_t>(expected->bytes() - batch.rows * kExpectedBytesPerKey, 0));
      return Resize(keys_.bytes());
    };
    return std::make_unique<stream::InlineUnit>(
        open(WholeFile(file, std::move(own_context)), std::move(columns), file->equality_ids,
             /*compact=*/false),
        std::move(add), [this] {
          execution_.recorder->Add(&Metrics::delete_files_loaded);
          return Status::OK();
        });
  });
}

Status DeleteSet::Resize(int64_t bytes) {
  if (bytes > execution_.memory->limit()) {
    return Status::OutOfMemory("these deletes need at least ", bytes,
                               " bytes, more than the whole memory limit of ",
                               execution_.memory->limit(), "; raise the memory limit");
  }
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

#include "read/deletes/delete_files.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/bytes.h"
#include "format/metadata_columns.h"
#include "io/relocate.h"
#include "read/edition.h"
#include "read/filter/column_values.h"
#include "stream/file_bytes.h"
#include "stream/inline_unit.h"

namespace calve::read {
namespace {

using format::TypeId;

constexpr std::string_view kPuffinMagic = "PFA1";
// The footer's length, its flags and the magic bytes.
constexpr int64_t kPuffinTrailer = 12;

const arrow::RecordBatch& BatchOf(const stream::Item& item) {
  return *static_cast<const arrow::RecordBatch*>(item.value.get());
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
    return made;
  }();
  return context;
}

Status AddPositions(const stream::Item& batch, PositionsByPath& by_path) {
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
    by_path[std::string(path)].Add(positions.subspan(first, end - first));
  }
  return Status::OK();
}

// Only at the end, since an unsorted file may change its path with every row.
void KeyByPlace(PositionsByPath& by_path, const std::vector<Relocation>& relocations) {
  for (auto& [path, positions] : std::exchange(by_path, {})) {
    const std::string place = io::PlaceOf(relocations, path);
    if (const auto other_spelling = by_path.find(place); other_spelling != by_path.end()) {
      other_spelling->second.Add(positions);
    } else {
      by_path.emplace(place, std::move(positions));
    }
  }
}

Status AddVector(const format::ContentFile& file, std::string_view blob, PositionsByPath& into,
                 const OnDeletesRead& on_end) {
  ARROW_ASSIGN_OR_RAISE(PositionSet positions, PositionSet::FromDeletionVector(blob));
  const int64_t count = positions.size();
  into.emplace(file.referenced_data_file.value_or(""), std::move(positions));
  return on_end(count);
}

// Reads by the manifest's offset and size alone: some writers leave out the Puffin footer.
class VectorUnit final : public stream::Unit {
 public:
  VectorUnit(format::ContentFilePtr file, PositionsByPath& into, OnDeletesRead on_end)
      : file_(std::move(file)),
        bytes_(file_->path, file_->file_size, {}, EditionOf(*file_)),
        into_(into),
        on_end_(std::move(on_end)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    const io::ByteRange range{file_->content_offset.value_or(0), file_->content_size.value_or(0)};
    bytes_.Add(std::move(fetched));
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, bytes_.Want({range}));
    // A file that starts with its vector is a bare blob.
    if (!wait && range.offset > 0 && bytes_.size() < file_->file_size) {
      ARROW_ASSIGN_OR_RAISE(wait, CheckFooter());
    }
    if (wait) return std::move(*wait);
    ARROW_ASSIGN_OR_RAISE(const auto blob, bytes_.Get(range));
    ARROW_RETURN_NOT_OK(AddVector(*file_, std::string_view(*blob), into_, on_end_));
    return stream::Done{};
  }
  const std::string& name() const override { return file_->path; }

 private:
  // Tells a file that was cut from one whose recorded size is wrong: magic bytes frame its footer.
  Result<std::optional<stream::Wait>> CheckFooter() const {
    const Status cut = Status::Invalid(
        "the file is truncated: it is shorter than recorded, and does not end as Puffin does");
    const io::ByteRange end{bytes_.size() - kPuffinTrailer, kPuffinTrailer};
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, bytes_.Want({end}));
    if (wait) return wait;
    ARROW_ASSIGN_OR_RAISE(const auto trailer, bytes_.Get(end));
    const auto length = LoadAs<uint32_t>(trailer->data());
    const io::ByteRange start{end.offset - length - std::ssize(kPuffinMagic),
                              std::ssize(kPuffinMagic)};
    if (!std::string_view(*trailer).ends_with(kPuffinMagic) || start.offset < 0) return cut;
    ARROW_ASSIGN_OR_RAISE(wait, bytes_.Want({start}));
    if (wait) return wait;
    ARROW_ASSIGN_OR_RAISE(const auto magic, bytes_.Get(start));
    if (std::string_view(*magic) != kPuffinMagic) return cut;
    return std::nullopt;
  }

  const format::ContentFilePtr file_;
  stream::FileBytes bytes_;
  PositionsByPath& into_;
  const OnDeletesRead on_end_;
};

class EncryptedVectorUnit final : public stream::Unit {
 public:
  EncryptedVectorUnit(format::ContentFilePtr file, VectorBlocks& blocks, PositionsByPath& into,
                      OnDeletesRead on_end)
      : file_(std::move(file)), blocks_(blocks), into_(into), on_end_(std::move(on_end)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> /*fetched*/) override {
    if (!span_) {
      ARROW_ASSIGN_OR_RAISE(span_, blocks_.Around(*file_));
      return stream::Wait{.shared = {span_->work}};
    }
    ARROW_ASSIGN_OR_RAISE(const std::string_view blob, span_->BlobOf(*file_));
    ARROW_RETURN_NOT_OK(AddVector(*file_, blob, into_, on_end_));
    return stream::Done{};
  }
  const std::string& name() const override { return file_->path; }

 private:
  const format::ContentFilePtr file_;
  VectorBlocks& blocks_;
  PositionsByPath& into_;
  const OnDeletesRead on_end_;
  std::shared_ptr<const VectorBlocks::Span> span_;
};

}  // namespace

int64_t BytesOf(const PositionsByPath& by_path) {
  int64_t bytes = 0;
  for (const auto& [path, positions] : by_path) bytes += std::ssize(path) + positions.bytes();
  return bytes;
}

Status CheckVectorIsPlaced(const format::ContentFile& vector) {
  if (vector.content_offset && vector.content_size && *vector.content_size <= INT32_MAX) {
    return Status::OK();
  }
  return Status::Invalid("a deletion vector needs a content offset, and a size under 2 GiB");
}

stream::UnitPtr ReadPositions(const format::ContentFilePtr& file,
                              const task::ScanContextPtr& context, const OpenDeleteFile& open,
                              VectorBlocks& blocks, PositionsByPath& into, OnDeletesRead on_end) {
  auto finish = [context, &into, on_end = std::move(on_end)](int64_t count) {
    KeyByPlace(into, context->relocations);
    return on_end(count);
  };
  if (file->is_deletion_vector() && !file->key_metadata.value_or("").empty())
    return std::make_unique<EncryptedVectorUnit>(file, blocks, into, std::move(finish));
  if (file->is_deletion_vector())
    return std::make_unique<VectorUnit>(file, into, std::move(finish));
  const task::ScanContextPtr own_context = PositionDeleteContext();
  const auto count = std::make_shared<int64_t>(0);
  return std::make_unique<stream::InlineUnit>(
      open({own_context, file, {}, 0, file->file_size, expr::True()}, own_context->schema->fields(),
           {}, /*compact=*/true),
      [&into, count](const stream::Item& batch) {
        *count += batch.rows;
        return AddPositions(batch, into);
      },
      [count, finish = std::move(finish)] { return finish(*count); });
}

}  // namespace calve::read

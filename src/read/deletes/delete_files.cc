#include "read/deletes/delete_files.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <cstring>

#include "format/metadata_columns.h"
#include "io/relocate.h"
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

stream::UnitPtr Counting(stream::UnitPtr file, stream::InlineUnit::ItemHandler on_batch,
                         OnDeletesRead on_end) {
  auto count = std::make_shared<int64_t>(0);
  return std::make_unique<stream::InlineUnit>(
      std::move(file),
      [count, on_batch = std::move(on_batch)](const stream::Item& batch) {
        *count += batch.rows;
        return on_batch(batch);
      },
      [count, on_end = std::move(on_end)] { return on_end(*count); });
}

// Reads by the manifest's offset and size alone: some writers leave out the Puffin footer.
class VectorUnit final : public stream::Unit {
 public:
  VectorUnit(format::ContentFilePtr file, PositionsByPath& into, OnDeletesRead on_end)
      : file_(std::move(file)),
        bytes_(file_->path, file_->file_size, {}),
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
    ARROW_ASSIGN_OR_RAISE(PositionSet positions,
                          PositionSet::FromDeletionVector(std::string_view(*blob)));
    const int64_t count = positions.size();
    into_.emplace(file_->referenced_data_file.value_or(""), std::move(positions));
    ARROW_RETURN_NOT_OK(on_end_(count));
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
    uint32_t length = 0;
    std::memcpy(&length, trailer->data(), sizeof(length));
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

Status AddParts(const format::Schema& schema, int32_t id, std::vector<FieldPath>& parts) {
  ARROW_ASSIGN_OR_RAISE(FieldPath path, FieldPath::Find(schema, id));
  const format::TypePtr type = path.field().type;
  if (type->id == TypeId::kList || type->id == TypeId::kMap || type->id == TypeId::kVariant) {
    return Status::NotImplemented("an equality delete is keyed by \"", schema.FullName(id),
                                  "\", and keys of type ", type->ToString(), " are not supported");
  }
  parts.push_back(std::move(path));
  for (const format::Field& child : type->fields) {
    ARROW_RETURN_NOT_OK(AddParts(schema, child.id, parts));
  }
  return Status::OK();
}

bool LeadsTo(const format::Field& field, int32_t id) {
  return field.id == id ||
         std::ranges::any_of(field.type->fields,
                             [id](const format::Field& child) { return LeadsTo(child, id); });
}

Result<format::SchemaPtr> SchemaWith(const task::ScanContext& context, int32_t id) {
  if (context.schema->Find(id)) return context.schema;
  for (const format::Field& column : context.dropped_columns) {
    if (LeadsTo(column, id)) return format::Schema::Make({column});
  }
  return Status::Invalid("an equality delete is keyed by field id ", id,
                         ", which the task's schema lacks; plan the scan with calve, which keeps "
                         "dropped columns");
}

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
                              PositionsByPath& into, OnDeletesRead on_end) {
  auto finish = [context, &into, on_end = std::move(on_end)](int64_t count) {
    KeyByPlace(into, context->relocations);
    return on_end(count);
  };
  if (file->is_deletion_vector())
    return std::make_unique<VectorUnit>(file, into, std::move(finish));
  const task::ScanContextPtr own_context = PositionDeleteContext();
  return Counting(
      open(WholeFile(file, own_context), own_context->schema->fields(), {}, /*compact=*/true),
      [&into](const stream::Item& batch) { return AddPositions(batch, into); }, std::move(finish));
}

Result<std::vector<FieldPath>> EqualityKey(const task::ScanContext& context,
                                           std::vector<int32_t> equality_ids) {
  if (equality_ids.empty()) return Status::Invalid("an equality delete file has no equality ids");
  std::ranges::sort(equality_ids);
  std::vector<FieldPath> parts;
  for (const int32_t id : equality_ids) {
    ARROW_ASSIGN_OR_RAISE(const format::SchemaPtr schema, SchemaWith(context, id));
    ARROW_RETURN_NOT_OK(AddParts(*schema, id, parts));
  }
  return parts;
}

stream::UnitPtr ReadKeys(const format::ContentFilePtr& file, const std::vector<FieldPath>& key,
                         const task::ScanContext& context, const OpenDeleteFile& open,
                         std::function<Status(std::vector<ArrayPtr>)> on_keys,
                         OnDeletesRead on_end) {
  // With no specs, a key is never filled in from a partition value.
  auto own_context = std::make_shared<task::ScanContext>();
  own_context->schema = context.schema;
  own_context->name_mapping = context.name_mapping;
  own_context->missing_field_ids = context.missing_field_ids == task::MissingFieldIds::kByName
                                       ? context.missing_field_ids
                                       : task::MissingFieldIds::kRefuse;
  own_context->trust_record_counts = context.trust_record_counts;
  std::vector<format::Field> columns;
  columns.reserve(key.size());
  for (const FieldPath& part : key) columns.push_back(part.column);

  auto flatten = [key, on_keys = std::move(on_keys)](const stream::Item& batch) -> Status {
    std::vector<ArrayPtr> parts = BatchOf(batch).column_data();
    for (size_t i = 0; i < parts.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(parts[i], Flatten(parts[i], key[i].depth));
    }
    return on_keys(std::move(parts));
  };
  return Counting(open(WholeFile(file, std::move(own_context)), std::move(columns),
                       file->equality_ids, /*compact=*/false),
                  std::move(flatten), std::move(on_end));
}

}  // namespace calve::read

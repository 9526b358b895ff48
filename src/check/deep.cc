#include "check/deep.h"

#include <ranges>
#include <unordered_map>

#include "format/metadata_columns.h"
#include "read/file_unit.h"
#include "stream/inline_unit.h"

namespace calve::check {
namespace {

// The spec's id for the column `row` of a position delete file.
constexpr int32_t kDeletedRowColumnId = format::kMaxFieldId - 103;

// So that a file may lack it, or any field inside it.
format::Field AsOptional(const format::Field& field) {
  auto type = std::make_shared<format::Type>(*field.type);
  for (format::Field& inner : type->fields) inner = AsOptional(inner);
  if (type->id == format::TypeId::kMap) type->fields.front().required = true;
  return {.id = field.id, .name = field.name, .type = std::move(type)};
}

// `is_struct` is false for the fields of a list or a map, to which none can be added.
void MergeFields(std::vector<format::Field>& into, const std::vector<format::Field>& others,
                 bool is_struct) {
  std::unordered_map<int32_t, size_t> places;
  for (size_t i = 0; i < into.size(); ++i) places.emplace(into[i].id, i);
  for (const format::Field& other : others) {
    const auto place = places.find(other.id);
    if (place == places.end()) {
      if (is_struct) into.push_back(AsOptional(other));
      continue;
    }
    format::Field& field = into[place->second];
    if (!field.type->is_nested() || field.type->id != other.type->id) continue;
    auto type = std::make_shared<format::Type>(*field.type);
    MergeFields(type->fields, other.type->fields, type->id == format::TypeId::kStruct);
    if (*type == *field.type) continue;
    // Its default has no value for what was added, and is no page of the file.
    if (!field.initial_default.is_null()) field.required = false;
    field.initial_default = {};
    field.type = std::move(type);
  }
}

}  // namespace

std::vector<format::Field> EveryColumn(const format::TableMetadata& table,
                                       const format::Schema& chosen) {
  std::vector<format::Field> columns = chosen.fields();
  // The newest first, since it has the widest types.
  for (const format::SchemaPtr& schema : std::views::reverse(table.last_schemas)) {
    MergeFields(columns, schema->fields(), true);
  }
  return columns;
}

stream::UnitPtr DecodeOtherColumns(const Subject& subject, DeleteFile& deletes) {
  const format::Field row =
      AsOptional({kDeletedRowColumnId, "row", format::StructType(*subject.deep_columns)});
  auto context = std::make_shared<task::ScanContext>();
  context->schema = subject.context().schema;
  // With one, if only an empty one, a file without field ids is not refused.
  context->name_mapping.emplace();
  // Loading it has compared the counts.
  context->trust_record_counts = false;
  std::vector<format::Field> columns = {row};
  if (deletes.file->content == format::Content::kEqualityDeletes) {
    columns = row.type->fields;
    if (subject.context().name_mapping) context->name_mapping = subject.context().name_mapping;
  }
  task::ScanTask task{.context = std::move(context),
                      .file = deletes.file,
                      .length = deletes.file->file_size,
                      .residual = expr::True()};
  auto decode = std::make_unique<stream::InlineUnit>(
      read::DeleteFileOpener(subject.execution, nullptr)(std::move(task), std::move(columns), {},
                                                         /*compact=*/false));
  return std::make_unique<Attempt>(
      std::move(decode), [&deletes](Outcome outcome) -> Result<std::shared_ptr<void>> {
        if (!outcome.failure.ok()) deletes.SetOutcome(std::move(outcome));
        return std::shared_ptr<void>(
            std::make_shared<Examined>(Examined{ListedFile::Alone(deletes)}));
      });
}

}  // namespace calve::check

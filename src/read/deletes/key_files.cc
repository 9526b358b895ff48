#include "read/deletes/key_files.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>

#include "format/metadata_columns.h"
#include "stream/inline_unit.h"

namespace calve::read {
namespace {

using format::TypeId;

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

class ClosableUnit final : public stream::Unit {
 public:
  ClosableUnit(stream::UnitPtr unit, std::function<bool()> is_closed)
      : unit_(std::move(unit)), is_closed_(std::move(is_closed)) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (is_closed_()) return stream::Done{};
    return unit_->Advance(std::move(fetched));
  }
  Result<stream::Step> Recover(const Status& failure) override { return unit_->Recover(failure); }
  const std::string& name() const override { return unit_->name(); }

 private:
  const stream::UnitPtr unit_;
  const std::function<bool()> is_closed_;
};

// What the parts of one file share.
struct KeyReading {
  Status Take(const stream::Item& batch) {
    rows += batch.rows;
    std::vector<ArrayPtr> parts =
        static_cast<const arrow::RecordBatch*>(batch.value.get())->column_data();
    for (size_t i = 0; i < parts.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(parts[i], Flatten(parts[i], key[i].depth));
    }
    return sink.on_keys(parts);
  }
  Status End() const { return sink.on_end ? sink.on_end(rows) : Status::OK(); }

  const std::vector<FieldPath> key;
  const KeySink sink;
  std::atomic<int64_t> rows = 0;
};

// Runs a unit, and then waits for its children as works of their own.
class SpreadUnit final : public stream::Unit {
 public:
  static stream::UnitPtr Make(stream::UnitPtr unit, const std::shared_ptr<KeyReading>& reading,
                              bool is_file) {
    return UntilClosed(std::make_unique<SpreadUnit>(std::move(unit), reading, is_file),
                       reading->sink.is_closed);
  }

  SpreadUnit(stream::UnitPtr unit, std::shared_ptr<KeyReading> reading, bool is_file)
      : name_(unit->name()),
        unit_(std::move(unit)),
        reading_(std::move(reading)),
        is_file_(is_file) {}

  Result<stream::Step> Advance(std::vector<io::ReadResult> fetched) override {
    if (!unit_) {
      if (is_file_) ARROW_RETURN_NOT_OK(reading_->End());
      return stream::Done{};
    }
    ARROW_ASSIGN_OR_RAISE(stream::Step step, unit_->Advance(std::move(fetched)));
    if (std::holds_alternative<stream::Wait>(step)) return step;
    stream::Wait wait;
    if (const auto* item = std::get_if<stream::Item>(&step)) {
      ARROW_RETURN_NOT_OK(reading_->Take(*item));
    } else if (auto* children = std::get_if<stream::Children>(&step)) {
      unit_.reset();
      if (children->units.size() == 1) std::swap(unit_, children->units.front());
      for (stream::UnitPtr& child : children->units) {
        if (!child) continue;
        wait.shared.push_back(
            std::make_shared<stream::SharedWork>(Make(std::move(child), reading_, false)));
      }
    } else if (std::holds_alternative<stream::Done>(step)) {
      unit_.reset();
    }
    return wait;
  }
  const std::string& name() const override { return name_; }

 private:
  const std::string name_;
  stream::UnitPtr unit_;
  const std::shared_ptr<KeyReading> reading_;
  const bool is_file_;
};

stream::UnitPtr ReadParts(task::ScanTask task, std::vector<FieldPath> key,
                          std::vector<int32_t> required_ids, const OpenDeleteFile& open,
                          KeySink sink) {
  std::vector<format::Field> columns;
  columns.reserve(key.size());
  for (const FieldPath& part : key) columns.push_back(part.column);
  stream::UnitPtr file =
      open(std::move(task), std::move(columns), std::move(required_ids), /*compact=*/false);
  const auto reading = std::make_shared<KeyReading>(std::move(key), std::move(sink));
  if (reading->sink.spreads) return SpreadUnit::Make(std::move(file), reading, true);
  return std::make_unique<stream::InlineUnit>(
      std::move(file), [reading](const stream::Item& batch) { return reading->Take(batch); },
      [reading] { return reading->End(); });
}

}  // namespace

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
                         KeySink sink) {
  // With no specs, a key is never filled in from a partition value.
  auto own_context = std::make_shared<task::ScanContext>();
  own_context->schema = context.schema;
  own_context->name_mapping = context.name_mapping;
  own_context->missing_field_ids = context.missing_field_ids == task::MissingFieldIds::kByName
                                       ? context.missing_field_ids
                                       : task::MissingFieldIds::kRefuse;
  own_context->trust_record_counts = context.trust_record_counts;
  return ReadParts({std::move(own_context), file, {}, 0, file->file_size, expr::True()}, key,
                   file->equality_ids, open, std::move(sink));
}

stream::UnitPtr ReadRowKeys(task::ScanTask task, std::vector<FieldPath> key,
                            const OpenDeleteFile& open, KeySink sink) {
  auto context = std::make_shared<task::ScanContext>(*task.context);
  context->limit.reset();
  context->projection.clear();
  task.context = std::move(context);
  task.deletes = {};
  key.push_back({{format::kPosColumnId, "_pos", format::Primitive(TypeId::kLong), true}});
  return ReadParts(std::move(task), std::move(key), {}, open, std::move(sink));
}

stream::UnitPtr UntilClosed(stream::UnitPtr unit, std::function<bool()> is_closed) {
  if (!is_closed) return unit;
  return std::make_unique<ClosableUnit>(std::move(unit), std::move(is_closed));
}

}  // namespace calve::read

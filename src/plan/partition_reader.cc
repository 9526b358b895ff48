#include "plan/partition_reader.h"

#include <algorithm>

#include "format/literal_text.h"

namespace calve::plan {
namespace {

using avro::Child;
using avro::Kind;
using format::Literal;
using format::TypeId;
using TransformKind = format::Transform::Kind;

std::optional<size_t> Locate(const std::vector<Child>& stored, const format::PartitionSpec& spec,
                             size_t index) {
  const format::PartitionField& field = spec.fields[index];
  auto found = std::ranges::find(stored, field.field_id, &Child::id);
  if (found == stored.end()) found = std::ranges::find(stored, field.name, &Child::name);
  if (found != stored.end()) return found - stored.begin();
  // With no ids, and a name that was escaped, only the order is left.
  if (stored.size() == spec.fields.size() && !stored[index].id) return index;
  return std::nullopt;
}

// For values whose type the table no longer tells, which must still be told apart.
TypeId TypeAsWritten(Kind kind) {
  switch (kind) {
    case Kind::kBoolean:
      return TypeId::kBoolean;
    case Kind::kInt:
    case Kind::kLong:
      return TypeId::kLong;
    case Kind::kFloat:
    case Kind::kDouble:
      return TypeId::kDouble;
    default:
      return TypeId::kBinary;
  }
}

Literal AsText(Literal value, Kind kind) {
  if (kind == Kind::kString) return value;
  return Literal::Bytes(format::LiteralToText(*format::Primitive(TypeAsWritten(kind)), value));
}

}  // namespace

Result<PartitionReader> PartitionReader::Make(const avro::Node* record,
                                              const format::PartitionSpec& spec) {
  const std::vector<Child> none;
  const auto& stored = record != nullptr && record->kind == Kind::kRecord ? record->children : none;
  PartitionReader result;
  result.size_ = spec.fields.size();
  for (const Child& child : stored) result.steps_.push_back({child.node.get()});

  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const format::PartitionField& field = spec.fields[i];
    if (field.transform.kind == TransformKind::kVoid) continue;
    const std::optional<size_t> place = Locate(stored, spec, i);
    if (!place || result.steps_[*place].reader) {
      return Status::Invalid("the manifest lacks the field '", field.name, "' of partition spec ",
                             spec.spec_id);
    }
    Step& step = result.steps_[*place];
    const avro::Node& node = step.node->NonNull();
    if (node.kind == Kind::kNull) continue;
    step.index = i;
    step.as_text =
        field.transform.kind == TransformKind::kUnknown || field.type->id == TypeId::kUnknown;
    step.reader = avro::ValueReader::Make(
        node, step.as_text ? *format::Primitive(TypeAsWritten(node.kind)) : *field.type);
    if (!step.reader) {
      return Status::Invalid("the partition field '", field.name, "' is of type ",
                             field.type->ToString(), ", but is stored as an Avro ",
                             node.ToString());
    }
  }
  return result;
}

Status PartitionReader::Read(std::string_view encoded, format::PartitionValues& values) const {
  values.assign(size_, Literal());
  avro::Cursor cursor(encoded);
  for (const Step& step : steps_) {
    if (!step.reader) {
      avro::Skip(step.node->skip, cursor);
    } else if (const avro::Node* node = step.node->Enter(cursor)) {
      Literal value = step.reader->ReadLiteral(cursor);
      values[step.index] = step.as_text ? AsText(std::move(value), node->kind) : std::move(value);
    }
  }
  if (!cursor.failed()) return Status::OK();
  return Status::Invalid("an entry's partition is missing or does not fit the partition spec");
}

}  // namespace calve::plan

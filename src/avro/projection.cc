#include "avro/projection.h"

#include <algorithm>
#include <utility>

namespace calve::avro {
namespace {

using Shape = Wanted::Shape;

bool HasShape(Kind kind, Shape shape) {
  if (shape == Shape::kInteger) return kind >= Kind::kBoolean && kind <= Kind::kLong;
  if (shape == Shape::kBytes) return kind >= Kind::kBytes && kind <= Kind::kFixed;
  return shape == Shape::kEncoded || kind == Kind::kRecord;
}

const Wanted* Match(const Child& field, const Node& record, std::span<const Wanted> wanted) {
  for (const Wanted& one : wanted) {
    if (field.id == one.id) return &one;
  }
  for (const Wanted& one : wanted) {
    if (field.name.empty() || (field.name != one.name && field.name != one.old_name)) continue;
    const auto has_id = [&](const Child& other) { return other.id == one.id; };
    return std::ranges::any_of(record.children, has_id) ? nullptr : &one;
  }
  return nullptr;
}

}  // namespace

Result<Projection> Projection::Compile(const Node& record, std::span<const Wanted> wanted) {
  if (record.kind != Kind::kRecord) {
    return Status::Invalid("expected Avro records, and found ", record.ToString());
  }
  Projection projection;
  projection.types_.resize(wanted.size());
  ARROW_RETURN_NOT_OK(projection.Add(record, wanted));
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].required && projection.types_[i] == nullptr) {
      return Status::Invalid("the Avro schema lacks the field '", wanted[i].name, "'");
    }
  }
  return projection;
}

Status Projection::Add(const Node& record, std::span<const Wanted> wanted) {
  for (const Child& field : record.children) {
    const Wanted* match = Match(field, record, wanted);
    const Node& type = field.node->NonNull();
    if (match == nullptr || type.kind == Kind::kNull) {
      AppendSkip(*field.node, rest_);
      continue;
    }
    const auto slot = static_cast<size_t>(match - wanted.data());
    if (types_[slot] != nullptr) {
      return Status::Invalid("the Avro schema has the field '", match->name, "' twice");
    }
    if (!HasShape(type.kind, match->shape)) {
      return Status::Invalid("the field '", match->name, "' cannot be an Avro ", type.ToString());
    }
    types_[slot] = &type;
    steps_.push_back({std::exchange(rest_, {}), field.node.get(), match, slot});
    if (match->shape == Shape::kInline) ARROW_RETURN_NOT_OK(Add(type, wanted));
  }
  return Status::OK();
}

void Projection::Read(Cursor& cursor, std::span<Slot> slots) const {
  for (const Step& step : steps_) {
    if (!step.before.empty()) Skip(step.before, cursor);
    Slot& slot = slots[step.slot];
    slot.node = step.node->Enter(cursor);
    const Shape shape = step.wanted->shape;
    if (slot.node == nullptr) {
      if (step.wanted->required || shape == Shape::kInline) cursor.Fail();
    } else if (shape == Shape::kInteger) {
      slot.integer = slot.node->kind == Kind::kBoolean ? int64_t{cursor.Boolean()} : cursor.Long();
    } else if (shape == Shape::kBytes) {
      slot.bytes = slot.node->kind == Kind::kFixed ? cursor.Fixed(slot.node->size) : cursor.Bytes();
    } else if (shape == Shape::kEncoded) {
      const char* start = cursor.position();
      Skip(slot.node->skip, cursor);
      slot.bytes = {start, cursor.position()};
    }
  }
  Skip(rest_, cursor);
}

}  // namespace calve::avro

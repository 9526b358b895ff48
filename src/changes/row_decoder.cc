#include "changes/row_decoder.h"

#include <arrow/buffer.h>

#include <utility>

#include "base/bytes.h"

namespace calve::changes {
namespace {

template <typename Value>
Value TakeValue(const char*& at) {
  return LoadAs<Value>(std::exchange(at, at + sizeof(Value)));
}

size_t TakeLength(const char*& at) {
  const auto length = TakeValue<uint8_t>(at);
  return length < UINT8_MAX ? length : TakeValue<uint32_t>(at);
}

std::string_view TakeBytes(const char*& at, size_t size) {
  return {std::exchange(at, at + size), size};
}

}  // namespace

RowDecoder::Column::Column(const format::Type& type, bool required)
    : layout_(Layout::Of(type)), type_(read::StorageType(type)), required_(required) {
  for (const format::Field& field : type.fields)
    children_.emplace_back(*field.type, field.required);
  if (layout_.kind == Layout::Kind::kVariant) {
    children_.resize(2, Column(*format::Primitive(format::TypeId::kBinary), /*required=*/true));
  }
}

void RowDecoder::Column::Read(const char*& at) {
  using enum Layout::Kind;
  const auto presence = TakeValue<Presence>(at);
  if (presence == Presence::kNull) return AddBlank(false);
  valid_.push_back(1);
  switch (layout_.kind) {
    case kFour:
    case kFloat:
      return values_.Put(TakeValue<uint32_t>(at));
    case kEight:
    case kDouble:
      return values_.Put(TakeValue<uint64_t>(at));
    case kDecimal:
      return values_.Put(presence == Presence::kNarrow ? format::Int128{TakeValue<int64_t>(at)}
                                                       : TakeValue<format::Int128>(at));
    case kBytes: {
      const size_t length = TakeLength(at);
      values_.PutBytes(TakeBytes(at, length));
      return offsets_.push_back(static_cast<int32_t>(values_.size()));
    }
    case kVariant:
    case kStruct:
      for (Column& child : children_) child.Read(at);
      return;
    case kList:
    case kMap: {
      const size_t length = TakeLength(at);
      for (size_t i = 0; i < length; ++i) {
        for (Column& child : children_) child.Read(at);
      }
      return offsets_.push_back(offsets_.back() + static_cast<int32_t>(length));
    }
    default:
      return values_.PutBytes(TakeBytes(at, layout_.width));
  }
}

void RowDecoder::Column::AddBlank(bool is_valid) {
  using enum Layout::Kind;
  valid_.push_back(is_valid ? 1 : 0);
  if (layout_.kind == kStruct || layout_.kind == kVariant) {
    // Parquet's writer refuses a null in a required field, even below a null.
    for (Column& child : children_) child.AddBlank(child.required_);
  } else if (layout_.kind == kBytes || layout_.kind == kList || layout_.kind == kMap) {
    offsets_.push_back(offsets_.back());
  } else {
    std::fill_n(values_.Extend(layout_.width), layout_.width, 0);
  }
}

Result<read::ArrayPtr> RowDecoder::Column::Finish() {
  using enum Layout::Kind;
  ARROW_ASSIGN_OR_RAISE(const auto validity, read::Validity::FromBytes(valid_));
  valid_.clear();
  std::vector<int32_t> offsets = std::exchange(offsets_, {0});
  std::vector<read::ArrayPtr> children;
  for (Column& child : children_) {
    ARROW_ASSIGN_OR_RAISE(children.emplace_back(), child.Finish());
  }
  if (layout_.kind == kNothing) {
    return arrow::ArrayData::Make(type_, validity.length, {nullptr}, validity.length);
  }
  if (layout_.kind == kStruct || layout_.kind == kVariant) {
    return read::MakeStruct(type_, validity, std::move(children));
  }
  if (layout_.kind == kList || layout_.kind == kMap) {
    return read::MakeRepeated(type_, validity, std::move(offsets), std::move(children));
  }

  const std::span bytes(reinterpret_cast<const uint8_t*>(values_.data()), values_.size());
  values_.Clear();
  std::shared_ptr<arrow::Buffer> values;
  if (layout_.kind == kBit) {
    ARROW_ASSIGN_OR_RAISE(values, read::PackBits(bytes));
  } else {
    ARROW_ASSIGN_OR_RAISE(values, arrow::AllocateBuffer(std::ssize(bytes)));
    std::ranges::copy(bytes, values->mutable_data());
  }
  if (layout_.kind != kBytes) return read::MakeLeaf(type_, validity, {values});
  return read::MakeLeaf(type_, validity, {arrow::Buffer::FromVector(std::move(offsets)), values});
}

RowDecoder::RowDecoder(const RowShape& shape) : shape_(shape) {
  // The columns that only the key asked for come last, and are not given.
  for (size_t i = 0; i < shape.given.size(); ++i)
    columns_.emplace_back(*shape.compared[i].type, shape.compared[i].required);
}

void RowDecoder::Add(const Record& record, ChangeType type) {
  const char* at = record.values().data();
  for (Column& column : columns_) column.Read(at);
  types_.push_back(type);
  bytes_ += static_cast<int64_t>(record.values().size() + sizeof(Record));
}

Result<BatchPtr> RowDecoder::Finish() {
  std::vector<read::ArrayPtr> arrays;
  for (Column& column : columns_) {
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), column.Finish());
  }
  bytes_ = 0;
  return shape_.Mark(arrays, std::exchange(types_, {}));
}

}  // namespace calve::changes

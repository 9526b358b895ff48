#include "read/orc/batch_converter.h"

#include <algorithm>

#include "format/time_units.h"
#include "read/columns/arrow_types.h"

namespace calve::read::orc_format {
namespace {

using format::Int128;
using format::TypeId;
using Buffer = std::shared_ptr<arrow::Buffer>;

bool IsReadableAs(const orc::Type& stored, const format::Type& type) {
  switch (stored.getKind()) {
    case orc::BOOLEAN:
      return type.id == TypeId::kBoolean;
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return type.id == TypeId::kInt || type.id == TypeId::kLong;
    case orc::LONG:
      return type.id == TypeId::kLong || type.id == TypeId::kTime;
    case orc::FLOAT:
      return type.is_floating();
    case orc::DOUBLE:
      return type.id == TypeId::kDouble;
    case orc::DECIMAL:
      return type.id == TypeId::kDecimal && static_cast<int32_t>(stored.getScale()) == type.scale;
    case orc::DATE:
      return type.id == TypeId::kDate || type.is_timestamp();
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT:
      return type.is_timestamp();
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
    case orc::BINARY:
    case orc::GEOMETRY:
    case orc::GEOGRAPHY:
      return type.id >= TypeId::kString;
    default:
      return false;
  }
}

// liborc leaves whatever was there before in a null row.
bool HasValue(const orc::ColumnVectorBatch& batch, int64_t row) {
  return !batch.hasNulls || batch.notNull.data()[row] != 0;
}

template <typename Out, typename Get>
Result<Buffer> Numbers(const orc::ColumnVectorBatch& batch, int64_t length, const Get& get) {
  ARROW_ASSIGN_OR_RAISE(Buffer buffer, arrow::AllocateBuffer(length * int64_t{sizeof(Out)}));
  Out* out = buffer->mutable_data_as<Out>();
  for (int64_t row = 0; row < length; ++row) {
    out[row] = HasValue(batch, row) ? static_cast<Out>(get(row)) : Out{};
  }
  return buffer;
}

template <typename Out, typename Batch>
Result<Buffer> Copied(const orc::ColumnVectorBatch& batch, int64_t length) {
  const auto* values = dynamic_cast<const Batch&>(batch).data.data();
  return Numbers<Out>(batch, length, [values](int64_t row) { return values[row]; });
}

// From seconds and nanoseconds apart: as nanoseconds alone, far dates would overflow.
Result<Buffer> Timestamps(const format::Type& type, const orc::ColumnVectorBatch& batch,
                          int64_t length) {
  const int64_t per_second = format::UnitsPerSecond(type);
  const auto* times = dynamic_cast<const orc::TimestampVectorBatch*>(&batch);
  const auto* dates = dynamic_cast<const orc::LongVectorBatch*>(&batch);
  bool fits = true;
  Result<Buffer> values = Numbers<int64_t>(batch, length, [&](int64_t row) {
    const Int128 units =
        times ? Int128{times->data.data()[row]} * per_second +
                    times->nanoseconds.data()[row] / (format::kNanosPerSecond / per_second)
              : Int128{dates->data.data()[row]} * format::kSecondsPerDay * per_second;
    fits = fits && units >= INT64_MIN && units <= INT64_MAX;
    return units;
  });
  return fits ? values : Status::Invalid("a stored time does not fit ", type.ToString());
}

Result<Buffer> Decimals(const orc::ColumnVectorBatch& batch, int64_t length) {
  if (const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(&batch)) {
    return Numbers<Int128>(batch, length,
                           [values = narrow->values.data()](int64_t row) { return values[row]; });
  }
  const orc::Int128* values = dynamic_cast<const orc::Decimal128VectorBatch&>(batch).values.data();
  return Numbers<Int128>(batch, length, [values](int64_t row) {
    return Int128{values[row].getHighBits()} << 64 | values[row].getLowBits();
  });
}

Result<Buffer> FixedWidthValues(const format::Type& type, const orc::ColumnVectorBatch& batch,
                                int64_t length) {
  if (type.is_timestamp()) return Timestamps(type, batch, length);
  if (type.id == TypeId::kDecimal) return Decimals(batch, length);
  if (type.id == TypeId::kFloat) return Copied<float, orc::DoubleVectorBatch>(batch, length);
  if (type.id == TypeId::kDouble) return Copied<double, orc::DoubleVectorBatch>(batch, length);
  if (type.id == TypeId::kInt || type.id == TypeId::kDate) {
    return Copied<int32_t, orc::LongVectorBatch>(batch, length);
  }
  if (type.id != TypeId::kBoolean) return Copied<int64_t, orc::LongVectorBatch>(batch, length);
  ARROW_ASSIGN_OR_RAISE(const Buffer bytes, (Copied<uint8_t, orc::LongVectorBatch>(batch, length)));
  return PackBits({bytes->data(), static_cast<size_t>(length)});
}

Result<std::vector<Buffer>> ByteValues(const format::Type& type,
                                       const orc::ColumnVectorBatch& batch, int64_t length) {
  const auto& strings = dynamic_cast<const orc::StringVectorBatch&>(batch);
  const bool is_fixed = type.id == TypeId::kFixed || type.id == TypeId::kUuid;
  std::vector<int32_t> offsets(length + 1);
  for (int64_t row = 0; row < length; ++row) {
    const int64_t size = HasValue(batch, row) ? strings.length.data()[row] : type.length;
    if (size < 0 || (is_fixed && size != type.length)) {
      return Status::Invalid("a value of ", size, " bytes is no ", type.ToString());
    }
    if (size > INT32_MAX - offsets[row]) {
      return Status::CapacityError("a batch holds over 2 GiB of one column; lower the batch size");
    }
    offsets[row + 1] = offsets[row] + static_cast<int32_t>(size);
  }
  ARROW_ASSIGN_OR_RAISE(Buffer data, arrow::AllocateBuffer(offsets.back()));
  for (int64_t row = 0; row < length; ++row) {
    char* out = data->mutable_data_as<char>() + offsets[row];
    const int32_t size = offsets[row + 1] - offsets[row];
    HasValue(batch, row) ? std::copy_n(strings.data.data()[row], size, out)
                         : std::fill_n(out, size, 0);
  }
  if (is_fixed) return std::vector{std::move(data)};
  return std::vector{arrow::Buffer::FromVector(std::move(offsets)), std::move(data)};
}

// Under a null struct, Arrow wants a required field blank rather than null.
Result<Validity> ValidityOf(const orc::ColumnVectorBatch& batch, int64_t length,
                            const orc::ColumnVectorBatch* blank_under) {
  if (!batch.hasNulls) return Validity{length};
  std::vector<uint8_t> valid(length);
  for (int64_t row = 0; row < length; ++row) {
    valid[row] = HasValue(batch, row) || (blank_under && !HasValue(*blank_under, row)) ? 1 : 0;
  }
  return Validity::FromBytes(valid);
}

// A batch holds only the selected children, in the order of the selected type's.
const orc::ColumnVectorBatch& ChildBatch(const orc::ColumnVectorBatch& parent, uint64_t index) {
  if (const auto* list = dynamic_cast<const orc::ListVectorBatch*>(&parent)) return *list->elements;
  if (const auto* map = dynamic_cast<const orc::MapVectorBatch*>(&parent)) {
    return index == 0 ? *map->keys : *map->elements;
  }
  return *dynamic_cast<const orc::StructVectorBatch&>(parent).fields.at(index);
}

}  // namespace

Status CheckTypes(const ColumnPlan& plan, const orc::Type& root) {
  if (!plan.source) return Status::OK();
  const orc::Type& stored = *root.getTypeByColumnId(plan.source->handle);
  if (plan.source->shape == FileColumn::Shape::kLeaf && !IsReadableAs(stored, *plan.type)) {
    return plan.Mismatch("ORC's " + stored.toString());
  }
  if (plan.type->id == TypeId::kVariant && !plan.children[1].source) {
    return plan.Mismatch("a struct without a variant value");
  }
  for (const ColumnPlan& child : plan.children) ARROW_RETURN_NOT_OK(CheckTypes(child, root));
  return Status::OK();
}

Result<ArrayPtr> BatchConverter::Convert(const ColumnPlan& plan, const orc::Type& selected,
                                         const orc::ColumnVectorBatch& parent) {
  return Child(plan, selected, parent, static_cast<int64_t>(parent.numElements));
}

Result<ArrayPtr> BatchConverter::Child(const ColumnPlan& plan, const orc::Type& parent_type,
                                       const orc::ColumnVectorBatch& parent, int64_t length) {
  if (!plan.source) {
    return constants_.try_emplace(&plan, plan.type, plan.constant).first->second.Get(length);
  }
  uint64_t index = 0;
  while (
      index + 1 < parent_type.getSubtypeCount() &&
      (!parent_type.getSubtype(index) ||
       static_cast<int32_t>(parent_type.getSubtype(index)->getColumnId()) != plan.source->handle)) {
    ++index;
  }
  const orc::ColumnVectorBatch& batch = ChildBatch(parent, index);
  const bool is_blank_under_null = plan.required && parent_type.getKind() == orc::STRUCT;
  ARROW_ASSIGN_OR_RAISE(const Validity validity,
                        ValidityOf(batch, length, is_blank_under_null ? &parent : nullptr));
  if (plan.source->shape != FileColumn::Shape::kLeaf) {
    return Nested(plan, *parent_type.getSubtype(index), batch, validity);
  }
  if (plan.type->id >= TypeId::kString) {
    ARROW_ASSIGN_OR_RAISE(auto buffers, ByteValues(*plan.type, batch, length));
    return MakeLeaf(StorageType(*plan.type), validity, std::move(buffers));
  }
  ARROW_ASSIGN_OR_RAISE(Buffer values, FixedWidthValues(*plan.type, batch, length));
  return MakeLeaf(StorageType(*plan.type), validity, {std::move(values)});
}

Result<ArrayPtr> BatchConverter::Nested(const ColumnPlan& plan, const orc::Type& type,
                                        const orc::ColumnVectorBatch& batch,
                                        const Validity& validity) {
  const bool is_struct = plan.source->shape == FileColumn::Shape::kStruct;
  std::vector<int32_t> offsets(is_struct ? 0 : validity.length + 1);
  // liborc does not touch the batch of a child that has no rows.
  if (!is_struct && validity.length > 0) {
    const auto* list = dynamic_cast<const orc::ListVectorBatch*>(&batch);
    const int64_t* stored =
        (list ? list->offsets : dynamic_cast<const orc::MapVectorBatch&>(batch).offsets).data();
    if (!std::is_sorted(stored, stored + offsets.size()) || stored[validity.length] > INT32_MAX) {
      return Status::Invalid("a list's lengths are damaged, or a batch holds over 2^31 elements");
    }
    std::transform(stored, stored + offsets.size(), offsets.begin(),
                   [](int64_t offset) { return static_cast<int32_t>(offset); });
  }
  std::vector<ArrayPtr> children(plan.children.size());
  for (size_t i = 0; i < children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(children[i], Child(plan.children[i], type, batch,
                                             is_struct ? validity.length : offsets.back()));
  }
  if (is_struct) return MakeStruct(StorageType(*plan.type), validity, std::move(children));
  return MakeRepeated(StorageType(*plan.type), validity, std::move(offsets), std::move(children));
}

}  // namespace calve::read::orc_format

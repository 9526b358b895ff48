#include "read/orc/batch_converter.h"

#include <algorithm>

#include "format/literal_text.h"
#include "format/time_units.h"
#include "read/columns/arrow_types.h"
#include "read/columns/byte_values.h"
#include "read/orc/statistics.h"

namespace calve::read::orc_format {
namespace {

using format::Int128;
using format::PowerOfTen;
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
      return type.id == TypeId::kDecimal &&
             (IsUnsizedDecimal(stored) || static_cast<int32_t>(stored.getScale()) == type.scale);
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

Int128 WideAt(const orc::Decimal128VectorBatch& batch, int64_t row) {
  const orc::Int128& value = batch.values.data()[row];
  return Int128{value.getHighBits()} << 64 | value.getLowBits();
}

Result<Buffer> Decimals(const orc::ColumnVectorBatch& batch, int64_t length) {
  if (const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(&batch)) {
    return Numbers<Int128>(batch, length,
                           [values = narrow->values.data()](int64_t row) { return values[row]; });
  }
  const auto& wide = dynamic_cast<const orc::Decimal128VectorBatch&>(batch);
  return Numbers<Int128>(batch, length, [&](int64_t row) { return WideAt(wide, row); });
}

// Digits beyond the table's scale are rounded half away from zero, as in Java.
Result<Buffer> UnsizedDecimals(const format::Type& type, const orc::ColumnVectorBatch& at_scale_0,
                               const orc::ColumnVectorBatch& at_full_scale, int64_t length) {
  const auto& wholes = dynamic_cast<const orc::Decimal128VectorBatch&>(at_scale_0);
  const auto& wrapped = dynamic_cast<const orc::Decimal128VectorBatch&>(at_full_scale);
  const Int128 full_one = PowerOfTen(kFullScale);
  const Int128 one = PowerOfTen(type.scale);
  const Int128 step = full_one / one;
  const Int128 limit = PowerOfTen(type.precision);
  bool fits = true;
  Result<Buffer> values = Numbers<Int128>(wholes, length, [&](int64_t row) {
    // Both terms wrap round alike, and their difference is too small to.
    Int128 fraction = 0;
    __builtin_mul_overflow(WideAt(wholes, row), full_one, &fraction);
    __builtin_sub_overflow(WideAt(wrapped, row), fraction, &fraction);
    Int128 value = 0;
    fits = fits && !__builtin_mul_overflow(WideAt(wholes, row), one, &value) &&
           !__builtin_add_overflow(value, fraction / step + fraction % step / ((step + 1) / 2),
                                   &value) &&
           value > -limit && value < limit;
    return value;
  });
  return fits ? values : Status::Invalid("a stored decimal does not fit ", type.ToString());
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

Result<ArrayPtr> ByteValues(const format::Type& type, const orc::Type& stored,
                            const orc::ColumnVectorBatch& batch, const Validity& validity) {
  const auto& strings = dynamic_cast<const orc::StringVectorBatch&>(batch);
  const bool is_padded = stored.getKind() == orc::CHAR && type.id == TypeId::kString;
  char* const* const starts = strings.data.data();
  const int64_t* const sizes = strings.length.data();
  const char* const present = batch.hasNulls ? batch.notNull.data() : nullptr;
  for (int64_t row = 0; row < validity.length; ++row) {
    if (sizes[row] < 0 && HasValue(batch, row)) return Status::Invalid("a length is damaged");
  }
  return MakeBytes(StorageType(type), validity,
                   [=](int64_t row) -> std::optional<std::string_view> {
                     if (present && present[row] == 0) return std::nullopt;
                     const std::string_view value(starts[row], sizes[row]);
                     return is_padded ? WithoutPadding(value) : value;
                   });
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

// Which of a selected type's children is, or encloses, the column.
uint64_t ChildToward(const orc::Type& parent, uint64_t column) {
  uint64_t index = 0;
  while (index + 1 < parent.getSubtypeCount() &&
         (!parent.getSubtype(index) || parent.getSubtype(index)->getMaximumColumnId() < column)) {
    ++index;
  }
  return index;
}

const orc::ColumnVectorBatch& BatchOf(uint64_t column, const orc::Type* type,
                                      const orc::ColumnVectorBatch* batch) {
  while (type->getColumnId() != column) {
    const uint64_t index = ChildToward(*type, column);
    batch = &ChildBatch(*batch, index);
    type = type->getSubtype(index);
  }
  return *batch;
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

Result<ArrayPtr> BatchConverter::Convert(const ColumnPlan& plan) {
  return Child(plan, selected_, rows_, static_cast<int64_t>(rows_.numElements));
}

Result<ArrayPtr> BatchConverter::Child(const ColumnPlan& plan, const orc::Type& parent_type,
                                       const orc::ColumnVectorBatch& parent, int64_t length) {
  if (!plan.source) {
    return constants_.try_emplace(&plan, plan.type, plan.constant).first->second.Get(length);
  }
  const uint64_t index = ChildToward(parent_type, plan.source->handle);
  const orc::Type& stored = *parent_type.getSubtype(index);
  const orc::ColumnVectorBatch& batch = ChildBatch(parent, index);
  const bool is_blank_under_null = plan.required && parent_type.getKind() == orc::STRUCT;
  ARROW_ASSIGN_OR_RAISE(const Validity validity,
                        ValidityOf(batch, length, is_blank_under_null ? &parent : nullptr));
  if (plan.source->shape != FileColumn::Shape::kLeaf) return Nested(plan, stored, batch, validity);
  if (plan.type->id >= TypeId::kString) return ByteValues(*plan.type, stored, batch, validity);
  ARROW_ASSIGN_OR_RAISE(
      Buffer values,
      IsUnsizedDecimal(stored)
          ? UnsizedDecimals(*plan.type, batch,
                            BatchOf(plan.source->handle, &selected_, at_full_scale_), length)
          : FixedWidthValues(*plan.type, batch, length));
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

#include "read/columns/constant_column.h"

#include "read/columns/arrow_types.h"
#include "read/columns/byte_values.h"

namespace calve::read {
namespace {

using format::Literal;
using format::TypeId;
// Null pointers stand for null, and for the slots under a null struct.
using Values = std::vector<const Literal*>;

Result<ArrayPtr> ToArray(const format::Type& type, const Values& values, bool required);

template <typename T, typename Get>
Result<std::shared_ptr<arrow::Buffer>> FixedValues(const Values& values, const Get& get) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                        arrow::AllocateBuffer(static_cast<int64_t>(values.size() * sizeof(T))));
  T* out = buffer->mutable_data_as<T>();
  for (const Literal* value : values) *out++ = value ? static_cast<T>((value->*get)()) : T{};
  return buffer;
}

Result<std::shared_ptr<arrow::Buffer>> NumberValues(TypeId id, const Values& values) {
  if (id == TypeId::kFloat) return FixedValues<float>(values, &Literal::real);
  if (id == TypeId::kDouble) return FixedValues<double>(values, &Literal::real);
  if (id == TypeId::kDecimal) return FixedValues<format::Int128>(values, &Literal::decimal);
  if (id == TypeId::kInt || id == TypeId::kDate) {
    return FixedValues<int32_t>(values, &Literal::integer);
  }
  if (id != TypeId::kBoolean) return FixedValues<int64_t>(values, &Literal::integer);
  ARROW_ASSIGN_OR_RAISE(const auto bytes, FixedValues<uint8_t>(values, &Literal::boolean));
  return PackBits({bytes->data(), values.size()});
}

Result<ArrayPtr> NestedArray(const format::Type& type, const Values& values,
                             const Validity& validity) {
  const size_t width = type.fields.size();
  std::vector<Values> inner(width);
  std::vector<int32_t> offsets{0};
  for (const Literal* value : values) {
    const size_t count = value ? value->items().size() : type.id == TypeId::kStruct ? width : 0;
    for (size_t i = 0; i < count; ++i) {
      const Literal* item = value ? &value->items()[i] : nullptr;
      inner[i % width].push_back(item && !item->is_null() ? item : nullptr);
    }
    if (type.id != TypeId::kStruct) offsets.push_back(static_cast<int32_t>(inner[0].size()));
  }
  std::vector<ArrayPtr> children(width);
  for (size_t i = 0; i < width; ++i) {
    ARROW_ASSIGN_OR_RAISE(children[i],
                          ToArray(*type.fields[i].type, inner[i], type.fields[i].required));
  }
  if (type.id == TypeId::kStruct) {
    return MakeStruct(StorageType(type), validity, std::move(children));
  }
  return MakeRepeated(StorageType(type), validity, std::move(offsets), std::move(children));
}

// A required field is missing only under a null struct, where Arrow wants a blank and not a null.
Result<ArrayPtr> ToArray(const format::Type& type, const Values& values, bool required) {
  if (type.id == TypeId::kUnknown) {
    return arrow::ArrayData::Make(arrow::null(), std::ssize(values), {nullptr}, std::ssize(values));
  }
  std::vector<uint8_t> valid(values.size());
  for (size_t i = 0; i < values.size(); ++i) valid[i] = required || values[i] ? 1 : 0;
  ARROW_ASSIGN_OR_RAISE(const Validity validity, Validity::FromBytes(valid));

  if (type.is_nested()) return NestedArray(type, values, validity);
  if (type.id == TypeId::kVariant) {
    // The spec allows a variant no default but null.
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr blanks, ToArray(*format::Primitive(TypeId::kBinary),
                                                         Values(values.size()), true));
    return MakeStruct(StorageType(type), validity, {blanks, blanks});
  }
  if (type.id >= TypeId::kString) {
    return MakeBytes(StorageType(type), validity, [&](int64_t slot) {
      return values[slot] ? std::optional<std::string_view>(values[slot]->bytes()) : std::nullopt;
    });
  }
  ARROW_ASSIGN_OR_RAISE(auto numbers, NumberValues(type.id, values));
  return MakeLeaf(StorageType(type), validity, {std::move(numbers)});
}

}  // namespace

Result<ArrayPtr> ConstantColumn::Get(int64_t length) {
  if (!longest_ || longest_->length < length) {
    ARROW_ASSIGN_OR_RAISE(
        longest_, ToArray(*type_, Values(length, value_.is_null() ? nullptr : &value_), false));
  }
  return longest_->length == length ? longest_ : longest_->Slice(0, length);
}

}  // namespace calve::read

#include "sql/vectors.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/vector/constant_vector.hpp>
#include <duckdb/common/vector/flat_vector.hpp>
#include <duckdb/common/vector/list_vector.hpp>
#include <duckdb/common/vector/string_vector.hpp>
#include <duckdb/common/vector/struct_vector.hpp>
#include <limits>

#include "base/bytes.h"
#include "calve/output.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace calve::sql {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::string_t;
using duckdb::Vector;
using ArrayPtr = std::shared_ptr<arrow::ArrayData>;

struct ColumnConverter::Rows {
  const ArrayPtr& array;
  /// Counts from the start of the buffers, so it includes the array's offset.
  int64_t first;
  idx_t count;
  /// DuckDB wants a struct's fields to be null where the struct is.
  const duckdb::ValidityMask* parent = nullptr;
  /// DuckDB may append to the elements of a list, so it must own their memory.
  bool in_list = false;

  template <typename T>
  const T* values() const {
    return array->GetValues<T>(1, first);
  }
};

namespace {

using Rows = ColumnConverter::Rows;
__extension__ using Int128 = __int128;

static_assert(std::endian::native == std::endian::little);

struct ArrayOwner final : duckdb::AuxiliaryDataHolder {
  explicit ArrayOwner(ArrayPtr owned) : array(std::move(owned)) {}

  ArrayPtr array;
};

void Keep(const ArrayPtr& array, Vector& user) {
  user.AddAuxiliaryData(duckdb::make_uniq<ArrayOwner>(array));
}

void FillValidity(const Rows& rows, duckdb::ValidityMask& mask) {
  const bool from_parent = rows.parent != nullptr && rows.parent->CanHaveNull();
  if (!rows.array->MayHaveNulls() && !from_parent) return;
  mask.EnsureWritable();
  duckdb::validity_t* words = mask.GetData();
  if (rows.array->MayHaveNulls()) {
    arrow::internal::CopyBitmap(rows.array->buffers[0]->data(), rows.first,
                                static_cast<int64_t>(rows.count), reinterpret_cast<uint8_t*>(words),
                                0);
  }
  if (!from_parent) return;
  for (idx_t i = 0; i < duckdb::ValidityMask::EntryCount(rows.count); ++i) {
    words[i] &= rows.parent->GetData()[i];
  }
}

void FillBooleans(const Rows& rows, Vector& out) {
  const uint8_t* bits = rows.array->buffers[1]->data();
  bool* values = FlatVector::GetDataMutable<bool>(out);
  for (idx_t i = 0; i < rows.count; ++i) values[i] = arrow::bit_util::GetBit(bits, rows.first + i);
}

template <typename From, typename To>
void Resize(const uint8_t* __restrict from, idx_t count, uint8_t* __restrict to) {
  for (idx_t i = 0; i < count; ++i) {
    const auto value = static_cast<To>(LoadAs<From>(from + i * sizeof(From)));
    std::memcpy(to + i * sizeof(To), &value, sizeof(To));
  }
}

// Only decimals differ in width: DuckDB picks theirs by the precision.
template <typename From>
void FillNumbers(const Rows& rows, Vector& out) {
  const uint8_t* from = rows.array->buffers[1]->data() + rows.first * sizeof(From);
  const idx_t width = duckdb::GetTypeIdSize(out.GetType().InternalType());
  const bool aligned = reinterpret_cast<uintptr_t>(from) % std::min<idx_t>(width, 8) == 0;
  if (width == sizeof(From) && aligned && !rows.in_list) {
    FlatVector::SetData(out, const_cast<uint8_t*>(from), duckdb::count_t(rows.count));
    Keep(rows.array, out);
    return;
  }
  const auto resize = width == 2   ? Resize<From, int16_t>
                      : width == 4 ? Resize<From, int32_t>
                      : width == 8 ? Resize<From, int64_t>
                                   : Resize<From, Int128>;
  resize(from, rows.count, FlatVector::GetDataMutable(out));
}

// DuckDB keeps infinity as the greatest date or timestamp, and minus infinity as its negative.
template <typename T>
void FillMoments(const Rows& rows, const std::string& name, Vector& out) {
  FillNumbers<T>(rows, out);
  constexpr T kInfinity = std::numeric_limits<T>::max();
  const T* values = FlatVector::GetDataMutable<T>(out);
  for (idx_t i = 0; i < rows.count; ++i) {
    if ((values[i] == kInfinity || values[i] == -kInfinity) && !FlatVector::IsNull(out, i)) {
      throw duckdb::InvalidInputException("the column " + name + " has a value that DuckDB would " +
                                          "take for infinity; filter it out, or use 'calve scan'");
    }
  }
}

void FillUuids(const Rows& rows, Vector& out) {
  const uint8_t* bytes = rows.array->buffers[1]->data() + rows.first * 16;
  auto* values = FlatVector::GetDataMutable<duckdb::hugeint_t>(out);
  for (idx_t i = 0; i < rows.count; ++i) values[i] = duckdb::BaseUUID::FromBlob(bytes + i * 16);
}

void FillFixed(const Rows& rows, Vector& out) {
  const uint32_t width = rows.array->type->byte_width();
  const char* bytes = rows.array->GetValues<char>(1, rows.first * width);
  auto* values = FlatVector::GetDataMutable<string_t>(out);
  for (idx_t i = 0; i < rows.count; ++i) values[i] = string_t(bytes + i * width, width);
  Keep(rows.array, out);
}

// string_t's constructor copies a varying number of bytes, which takes a call and branches that
// cannot be predicted. This masks whole words instead, so it reads 12 bytes whatever the length.
string_t MakeStringInBulk(const char* bytes, uint32_t length) {
  static_assert(sizeof(string_t) == 16 && string_t::INLINE_LENGTH == 12);
  static constexpr std::array<uint8_t, 24> kOnesThenZeros = {255, 255, 255, 255, 255, 255,
                                                             255, 255, 255, 255, 255, 255};
  const uint8_t* mask = kOnesThenZeros.data() + 12 - std::min<uint32_t>(length, 12);
  const uint64_t prefix = LoadAs<uint32_t>(bytes) & LoadAs<uint32_t>(mask);
  const uint64_t rest = LoadAs<uint64_t>(bytes + 4) & LoadAs<uint64_t>(mask + 4);
  const std::array<uint64_t, 2> words = {length | (prefix << 32U),
                                         length <= 12 ? rest : reinterpret_cast<uintptr_t>(bytes)};
  return std::bit_cast<string_t>(words);
}

bool IsAscii(const char* bytes, size_t size) {
  uint64_t seen = 0;
  size_t i = 0;
  for (; i + 8 <= size; i += 8) seen |= LoadAs<uint64_t>(bytes + i);
  for (; i < size; ++i) seen |= static_cast<uint8_t>(bytes[i]);
  return (seen & 0x8080808080808080U) == 0;
}

// DuckDB's string functions trust their input.
void CheckUtf8(Vector& strings, idx_t count, const std::string& name) {
  arrow::util::InitializeUTF8();
  const auto* values = FlatVector::GetData<string_t>(strings);
  for (idx_t i = 0; i < count; ++i) {
    if (FlatVector::IsNull(strings, i)) continue;
    if (!arrow::util::ValidateUTF8({values[i].GetData(), values[i].GetSize()})) {
      throw duckdb::InvalidInputException("the column " + name + " has a string that is not UTF-8");
    }
  }
}

void FillBytes(const Rows& rows, const std::string& name, Vector& out) {
  const auto* offsets = rows.values<int32_t>();
  const auto& buffer = rows.array->buffers[2];
  const int64_t size = buffer ? buffer->size() : 0;
  const char* bytes = size > 0 ? buffer->data_as<char>() : "";
  auto* values = FlatVector::GetDataMutable<string_t>(out);
  idx_t i = 0;
  for (; i < rows.count && offsets[i] <= size - 12; ++i) {
    values[i] = MakeStringInBulk(bytes + offsets[i], offsets[i + 1] - offsets[i]);
  }
  for (; i < rows.count; ++i) values[i] = string_t(bytes + offsets[i], offsets[i + 1] - offsets[i]);
  Keep(rows.array, out);
  if (rows.array->type->id() == arrow::Type::STRING &&
      !IsAscii(bytes + offsets[0], offsets[rows.count] - offsets[0])) {
    CheckUtf8(out, rows.count, name);
  }
}

std::string_view BytesAt(const arrow::ArrayData& array, int64_t row) {
  const int32_t* offset = array.GetValues<int32_t>(1) + row;
  return {array.GetValues<char>(2, offset[0]), static_cast<size_t>(offset[1] - offset[0])};
}

void FillVariants(const Rows& rows, Vector& out) {
  auto* values = FlatVector::GetDataMutable<string_t>(out);
  for (idx_t i = 0; i < rows.count; ++i) {
    if (FlatVector::IsNull(out, i)) continue;
    const int64_t row = rows.first + static_cast<int64_t>(i);
    const std::string json = ValueOrThrow(VariantToJson(BytesAt(*rows.array->child_data[0], row),
                                                        BytesAt(*rows.array->child_data[1], row)));
    values[i] = duckdb::StringVector::AddString(out, json);
  }
}

}  // namespace

ColumnConverter::ColumnConverter(const arrow::Field& whole, const arrow::Field& read)
    : name_(whole.name()), is_variant_(IsVariant(whole)) {
  const bool is_struct = whole.type()->id() == arrow::Type::STRUCT;
  for (const auto& child : whole.type()->fields()) {
    const int place =
        is_struct ? static_cast<arrow::StructType&>(*read.type()).GetFieldIndex(child->name()) : 0;
    child_places_.push_back(place);
    if (place >= 0) {
      children_.emplace_back(*child->WithName(name_ + '.' + child->name()),
                             *read.type()->field(place));
    }
  }
}

void ColumnConverter::Convert(const ArrayPtr& array, int64_t start, idx_t count, Vector& out) {
  const Rows rows{array, array->offset + start, count};
  array->dictionary ? FillDictionary(rows, out) : Fill(rows, out);
}

void ColumnConverter::Fill(const Rows& rows, Vector& out) {
  if (rows.count == 0) return;
  FlatVector::SetSize(out, rows.count);
  FillValidity(rows, FlatVector::ValidityMutable(out));
  switch (rows.array->type->id()) {
    case arrow::Type::NA:
      return FlatVector::ValidityMutable(out).SetAllInvalid(rows.count);
    case arrow::Type::BOOL:
      return FillBooleans(rows, out);
    case arrow::Type::DATE32:
      return FillMoments<int32_t>(rows, name_, out);
    case arrow::Type::TIMESTAMP:
      return FillMoments<int64_t>(rows, name_, out);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return FillBytes(rows, name_, out);
    case arrow::Type::FIXED_SIZE_BINARY:
      return FillFixed(rows, out);
    case arrow::Type::EXTENSION:
      return FillUuids(rows, out);
    case arrow::Type::STRUCT:
      return is_variant_ ? FillVariants(rows, out) : FillStruct(rows, out);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return FillList(rows, out);
    default:
      break;
  }
  const int width = rows.array->type->byte_width();
  (width == 4   ? FillNumbers<int32_t>
   : width == 8 ? FillNumbers<int64_t>
                : FillNumbers<Int128>)(rows, out);
}

void ColumnConverter::FillStruct(const Rows& rows, Vector& out) {
  if (child_places_.empty()) {
    std::fill_n(FlatVector::GetDataMutable<string_t>(out), rows.count, string_t("{}"));
    return;
  }
  auto& vectors = duckdb::StructVector::GetEntries(out);
  auto converter = children_.begin();
  for (size_t i = 0; i < child_places_.size(); ++i) {
    if (child_places_[i] < 0) {
      duckdb::ConstantVector::SetNull(vectors[i], duckdb::count_t(rows.count));
      continue;
    }
    const ArrayPtr& child = rows.array->child_data[child_places_[i]];
    (converter++)
        ->Fill({child, child->offset + rows.first, rows.count, &FlatVector::ValidityMutable(out),
                rows.in_list},
               vectors[i]);
  }
}

void ColumnConverter::FillList(const Rows& rows, Vector& out) {
  const auto* offsets = rows.values<int32_t>();
  auto* entries = FlatVector::GetDataMutable<duckdb::list_entry_t>(out);
  for (idx_t i = 0; i < rows.count; ++i) {
    entries[i] = duckdb::list_entry_t(offsets[i] - offsets[0], offsets[i + 1] - offsets[i]);
  }
  const idx_t size = offsets[rows.count] - offsets[0];
  duckdb::ListVector::Reserve(out, size);
  duckdb::ListVector::SetListSize(out, size);
  const ArrayPtr& elements = rows.array->child_data[0];
  children_[0].Fill({elements, elements->offset + offsets[0], size, nullptr, /*in_list=*/true},
                    duckdb::ListVector::GetChildMutable(out));
}

void ColumnConverter::FillDictionary(const Rows& rows, Vector& out) {
  const ArrayPtr& source = rows.array->dictionary;
  // DuckDB has no null index, so a null entry follows the others.
  const auto null_index = static_cast<idx_t>(source->length);
  if (source != dictionary_source_) {
    // DuckDB keeps hashes and group numbers for as long as it sees the same id.
    static std::atomic<uint64_t> last_id = 0;
    dictionary_ =
        duckdb::make_buffer<duckdb::DictionaryEntry>(Vector(out.GetType(), null_index + 1));
    dictionary_->id = "calve" + std::to_string(++last_id);
    Fill({source, source->offset, null_index}, dictionary_->data);
    FlatVector::SetSize(dictionary_->data, null_index + 1);
    FlatVector::GetDataMutable<string_t>(dictionary_->data)[null_index] = string_t("", 0);
    FlatVector::SetNull(dictionary_->data, null_index, true);
    dictionary_source_ = source;
  }
  const auto* indices = rows.values<duckdb::sel_t>();
  if (!rows.array->MayHaveNulls()) {
    out.Dictionary(dictionary_,
                   duckdb::SelectionVector(const_cast<duckdb::sel_t*>(indices), rows.count),
                   rows.count);
    Keep(rows.array, out);
    return;
  }
  duckdb::SelectionVector selection(rows.count);
  const uint8_t* valid = rows.array->buffers[0]->data();
  for (idx_t i = 0; i < rows.count; ++i) {
    selection.set_index(i,
                        arrow::bit_util::GetBit(valid, rows.first + i) ? indices[i] : null_index);
  }
  out.Dictionary(dictionary_, selection, rows.count);
}

ChunkFiller::ChunkFiller(arrow::RecordBatchReader& reader) : reader_(reader) {
  const std::shared_ptr<arrow::Schema> schema = reader.schema();
  for (const auto& field : schema->fields()) converters_.emplace_back(*field, *field);
}

void ChunkFiller::Fill(duckdb::DataChunk& out) {
  while (batch_ == nullptr || start_ == batch_->num_rows()) {
    batch_ = ValueOrThrow(reader_.Next());
    start_ = 0;
    if (batch_ == nullptr) return;
  }
  const int64_t count = std::min<int64_t>(STANDARD_VECTOR_SIZE, batch_->num_rows() - start_);
  for (size_t i = 0; i < converters_.size(); ++i) {
    converters_[i].Convert(batch_->column_data()[i], start_, count, out.data[i]);
  }
  out.SetChildCardinality(count);
  start_ += count;
}

}  // namespace calve::sql

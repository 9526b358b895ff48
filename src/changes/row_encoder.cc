#include "changes/row_encoder.h"

#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "format/variant.h"

namespace calve::changes {
namespace {

using format::VariantType;
using format::VariantValue;

bool HasManySpellings(const format::Field& field) {
  return field.type->id == format::TypeId::kMap || field.type->id == format::TypeId::kVariant ||
         std::ranges::any_of(field.type->fields, HasManySpellings);
}

const char* BufferOf(const arrow::ArrayData& array, size_t index) {
  const bool is_there = index < array.buffers.size() && array.buffers[index];
  return is_there ? array.buffers[index]->data_as<char>() : nullptr;
}

template <typename Value>
void PutPresent(Value value, Scratch& out, Presence presence = Presence::kValue) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (std::isnan(value)) value = std::numeric_limits<Value>::quiet_NaN();
  }
  char* const place = out.Extend(1 + sizeof(value));
  place[0] = static_cast<char>(presence);
  std::memcpy(place + 1, &value, sizeof(value));
}

// `starts` has where each entry begins, and the last one runs to the end.
void SortEntries(const std::vector<size_t>& starts, Scratch& out) {
  const std::string all(out.data() + starts.front(), out.size() - starts.front());
  std::vector<std::string_view> entries;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t end = i + 1 < starts.size() ? starts[i + 1] : out.size();
    entries.emplace_back(all.data() + (starts[i] - starts.front()), end - starts[i]);
  }
  std::ranges::sort(entries);
  char* place = out.data() + starts.front();
  for (const std::string_view entry : entries) place += entry.copy(place, entry.size());
}

void PutExactNumber(format::Int128 unscaled, int scale, Scratch& out) {
  for (; scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  const bool is_narrow = unscaled == static_cast<int64_t>(unscaled);
  out.Put(is_narrow ? VariantType::kDecimal8 : VariantType::kDecimal16);
  out.Put(static_cast<uint8_t>(scale));
  is_narrow ? out.Put(static_cast<int64_t>(unscaled)) : out.Put(unscaled);
}

Status PutVariant(const format::VariantMetadata& keys, const VariantValue& value, int depth,
                  Scratch& out);

Status PutMembers(const format::VariantMetadata& keys, const VariantValue& parent, int depth,
                  Scratch& out) {
  if (depth >= format::kMaxVariantDepth) return Status::Invalid("a variant is nested too deeply");
  ARROW_ASSIGN_OR_RAISE(const auto members, parent.Members());
  std::vector<std::pair<std::string_view, size_t>> order(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    order[i].second = i;
    if (parent.type() != VariantType::kObject) continue;
    ARROW_ASSIGN_OR_RAISE(order[i].first, keys.Key(members[i].key_id));
  }
  // Writers disagree on the order of keys outside ASCII.
  std::ranges::sort(order);
  out.Put(parent.type());
  out.PutLength(members.size());
  for (const auto& [name, place] : order) {
    out.PutText(name);
    ARROW_RETURN_NOT_OK(PutVariant(keys, members[place].value, depth + 1, out));
  }
  return Status::OK();
}

Status PutVariant(const format::VariantMetadata& keys, const VariantValue& value, int depth,
                  Scratch& out) {
  switch (value.type()) {
    case VariantType::kObject:
    case VariantType::kArray:
      return PutMembers(keys, value, depth, out);
    case VariantType::kInt8:
    case VariantType::kInt16:
    case VariantType::kInt32:
    case VariantType::kInt64:
      PutExactNumber(value.integer(), 0, out);
      break;
    case VariantType::kDecimal4:
    case VariantType::kDecimal8:
    case VariantType::kDecimal16:
      PutExactNumber(value.unscaled(), value.scale(), out);
      break;
    case VariantType::kFloat:
    case VariantType::kDouble:
      out.Put(value.type());
      out.Put(std::isnan(value.real()) ? std::numeric_limits<double>::quiet_NaN() : value.real());
      break;
    case VariantType::kString:
      out.Put(value.type());
      out.PutText(value.payload());
      break;
    default:
      // The rest have one encoding each.
      out.Put(value.type());
      out.PutText(value.bytes());
  }
  return Status::OK();
}

// Appends bytes that are the same for two variants exactly when their values are, however each is
// encoded. A rewrite may change a variant's dictionary and the widths of its offsets, and
// shredding those of its numbers: integers and decimals are therefore compared by value.
Status PutVariantIdentity(std::string_view metadata, std::string_view value, Scratch& out) {
  ARROW_ASSIGN_OR_RAISE(const auto keys, format::VariantMetadata::Parse(metadata));
  ARROW_ASSIGN_OR_RAISE(const auto root, VariantValue::Parse(value));
  return PutVariant(keys, root, 0, out);
}

}  // namespace

RowEncoder::Column::Column(const format::Type& type, const arrow::ArrayData& array)
    : layout(Layout::Of(type)),
      offset(array.offset),
      validity(array.MayHaveNulls() ? array.buffers[0]->data() : nullptr),
      values(BufferOf(array, 1)),
      bytes(BufferOf(array, 2)) {
  const bool is_map = layout.kind == Layout::Kind::kMap;
  const arrow::ArrayData& parent = is_map ? *array.child_data[0] : array;
  if (is_map) child_offset = parent.offset;
  const format::TypePtr binary = format::Primitive(format::TypeId::kBinary);
  for (size_t i = 0; i < parent.child_data.size(); ++i) {
    children.emplace_back(type.is_nested() ? *type.fields[i].type : *binary, *parent.child_data[i]);
  }
}

inline bool RowEncoder::Column::IsNull(int64_t at) const {
  return validity != nullptr && !arrow::bit_util::GetBit(validity, at);
}

template <typename Value>
Value RowEncoder::Column::ValueAt(int64_t at) const {
  return LoadAs<Value>(values + at * sizeof(Value));
}

inline std::string_view RowEncoder::Column::BytesAt(int64_t at) const {
  const auto first = ValueAt<int32_t>(at);
  return {bytes + first, static_cast<size_t>(ValueAt<int32_t>(at + 1) - first)};
}

RowEncoder::RowEncoder(const RowShape& shape, std::span<const read::ArrayPtr> columns)
    : shape_(shape), needs_values_(std::ranges::any_of(shape.compared, HasManySpellings)) {
  for (size_t i = 0; i < shape.compared.size(); ++i) {
    columns_.emplace_back(*shape.compared[i].type, *columns[i]);
  }
}

void RowEncoder::PutValue(const Column& column, int64_t row, Form form, Scratch& out) {
  using enum Layout::Kind;
  const int64_t at = row + column.offset;
  if (column.IsNull(at)) return out.Put(Presence::kNull);
  switch (column.layout.kind) {
    case kNothing:
      return out.Put(Presence::kNull);
    case kBit:
      return PutPresent(
          arrow::bit_util::GetBit(reinterpret_cast<const uint8_t*>(column.values), at), out);
    case kFour:
      return PutPresent(column.ValueAt<uint32_t>(at), out);
    case kEight:
      return PutPresent(column.ValueAt<uint64_t>(at), out);
    case kFloat:
      return PutPresent(column.ValueAt<float>(at), out);
    case kDouble:
      return PutPresent(column.ValueAt<double>(at), out);
    case kDecimal: {
      const auto wide = column.ValueAt<format::Int128>(at);
      const auto narrow = static_cast<int64_t>(wide);
      return wide == narrow ? PutPresent(narrow, out, Presence::kNarrow) : PutPresent(wide, out);
    }
    case kFixed:
      out.Put(Presence::kValue);
      return out.PutBytes(
          {column.values + at * column.layout.width, static_cast<size_t>(column.layout.width)});
    case kBytes:
      out.Put(Presence::kValue);
      return out.PutText(column.BytesAt(at));
    default:
      out.Put(Presence::kValue);
      return PutNested(column, at, form, out);
  }
}

void RowEncoder::PutNested(const Column& column, int64_t at, Form form, Scratch& out) {
  using enum Layout::Kind;
  const Layout::Kind kind = column.layout.kind;
  if (kind == kVariant && form == Form::kIdentity) {
    const auto part = [&](const Column& child) { return child.BytesAt(at + child.offset); };
    failure_ &= PutVariantIdentity(part(column.children[0]), part(column.children[1]), out);
    return;
  }
  if (kind == kVariant || kind == kStruct) {
    for (const Column& child : column.children) PutValue(child, at, form, out);
    return;
  }
  const int64_t first = column.ValueAt<int32_t>(at) + column.child_offset;
  const int64_t end = column.ValueAt<int32_t>(at + 1) + column.child_offset;
  out.PutLength(end - first);
  const bool sorts = kind == kMap && form == Form::kIdentity && end - first > 1;
  std::vector<size_t> starts;
  for (int64_t row = first; row < end; ++row) {
    if (sorts) starts.push_back(out.size());
    for (const Column& child : column.children) PutValue(child, row, form, out);
  }
  if (sorts) SortEntries(starts, out);
}

// A field of a null struct is null.
void RowEncoder::PutKey(int64_t row, Scratch& out) {
  for (const std::vector<size_t>& places : shape_.key) {
    const Column* column = &columns_[places.front()];
    int64_t inner = row;
    for (size_t depth = 1; depth < places.size(); ++depth) {
      if (column->IsNull(inner + column->offset)) break;
      inner += column->offset;
      column = &column->children[places[depth]];
    }
    PutValue(*column, inner, Form::kIdentity, out);
  }
}

uint64_t RowEncoder::KeyHash(int64_t row) {
  key_.Clear();
  PutKey(row, key_);
  return HashOf({key_.data(), key_.size()});
}

void RowEncoder::Add(int64_t row, int64_t count) {
  const size_t start = records_.size();
  records_.Extend(sizeof(Record));
  const auto so_far = [&] { return records_.size() - start - sizeof(Record); };
  Record header{.count = count};
  PutKey(row, records_);
  header.key_end = static_cast<uint32_t>(so_far());
  for (const Column& column : columns_) PutValue(column, row, Form::kIdentity, records_);
  header.identity_end = static_cast<uint32_t>(so_far());
  if (needs_values_) {
    for (const Column& column : columns_) PutValue(column, row, Form::kValues, records_);
  }
  if (so_far() > INT32_MAX) {
    failure_ &= Status::NotImplemented("rows of more than 2 GiB cannot be compared");
    return;
  }
  header.end = static_cast<uint32_t>(so_far());
  records_.Extend(start + header.footprint() - records_.size());
  Record* const record = new (records_.data() + start) Record(header);
  record->hash = HashOf(record->identity());
}

Result<std::vector<Record*>> RowEncoder::Take() {
  ARROW_RETURN_NOT_OK(failure_);
  std::vector<Record*> records = RecordsIn(records_.data(), records_.size());
  records_.Clear();
  return records;
}

}  // namespace calve::changes

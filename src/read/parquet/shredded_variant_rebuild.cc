#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <unordered_map>

#include "read/columns/variant_arrays.h"
#include "read/parquet/shredded_variant.h"

namespace calve::read::parquet_format {
namespace {

using arrow::ArrayData;
using format::VariantType;

// In the low two bits of a value's first byte.
constexpr size_t kShortString = 1;
constexpr size_t kMaxShortString = 63;
constexpr char kVariantNull = 0;

const ArrayData* PartAt(const ArrayData& group, int child, int64_t row) {
  return child >= 0 && group.IsValid(row) && group.child_data[child]->IsValid(row)
             ? group.child_data[child].get()
             : nullptr;
}

char PrimitiveHeader(VariantType type) { return static_cast<char>(static_cast<int>(type) << 2); }

void PutPrimitive(const Shredding& shredding, const ArrayData& typed, int64_t row,
                  std::string& out) {
  const VariantType type = shredding.type;
  if (type == VariantType::kTrue) {
    const bool value = arrow::bit_util::GetBit(typed.buffers[1]->data(), row);
    out += PrimitiveHeader(value ? VariantType::kTrue : VariantType::kFalse);
  } else if (type == VariantType::kString || type == VariantType::kBinary) {
    const std::string_view bytes = BinaryAt(typed, row);
    if (type == VariantType::kString && bytes.size() <= kMaxShortString) {
      out += static_cast<char>(bytes.size() << 2 | kShortString);
    } else {
      out += PrimitiveHeader(type);
      PutNumber(out, bytes.size(), 4);
    }
    out += bytes;
  } else {
    out += PrimitiveHeader(type);
    if (typed.type->id() == arrow::Type::DECIMAL128) out += static_cast<char>(shredding.scale);
    // Both sides are little-endian, so a narrower number is the front of the wider one.
    const int width = typed.type->byte_width();
    const int kept = type == VariantType::kInt8       ? 1
                     : type == VariantType::kInt16    ? 2
                     : type == VariantType::kDecimal4 ? 4
                     : type == VariantType::kDecimal8 ? 8
                                                      : width;
    out.append(typed.GetValues<char>(1, row * width), kept);
  }
}

class Rebuilder {
 public:
  // Rows mostly share their metadata, so key ids are kept until it changes.
  void SetMetadata(std::string_view bytes) {
    if (bytes != metadata_) key_ids_.clear();
    metadata_ = bytes;
  }

  // False, with nothing written, where the value is missing.
  Result<bool> Put(const Shredding& shredding, const ArrayData& group, int64_t row,
                   std::string& out) {
    const ArrayData* value = PartAt(group, shredding.value, row);
    const ArrayData* typed = PartAt(group, shredding.typed_value, row);
    if (!typed) {
      if (value) out += BinaryAt(*value, row);
      return value != nullptr;
    }
    if (shredding.type == VariantType::kObject) {
      ARROW_RETURN_NOT_OK(PutObject(shredding, *typed, value, row, out));
    } else if (value) {
      return Status::Invalid("a shredded variant has both a value and a typed_value");
    } else if (shredding.type == VariantType::kArray) {
      ARROW_RETURN_NOT_OK(PutArray(shredding.children[0], *typed, row, out));
    } else {
      PutPrimitive(shredding, *typed, row, out);
    }
    return true;
  }

 private:
  Status PutArray(const Shredding& element, const ArrayData& list, int64_t row, std::string& out) {
    const auto* offsets = list.GetValues<int32_t>(1);
    std::vector<Member> members;
    std::string values;
    for (int32_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      members.push_back({{}, 0, values.size()});
      ARROW_ASSIGN_OR_RAISE(const bool present, Put(element, *list.child_data[0], i, values));
      if (!present) values += kVariantNull;
    }
    PutContainer(VariantType::kArray, members, values, out);
    return Status::OK();
  }

  Status PutObject(const Shredding& object, const ArrayData& fields, const ArrayData* rest,
                   int64_t row, std::string& out) {
    ARROW_ASSIGN_OR_RAISE(const auto metadata, format::VariantMetadata::Parse(metadata_));
    std::vector<Member> members;
    std::string values;
    for (size_t i = 0; i < object.children.size(); ++i) {
      const Shredding& field = object.children[i];
      const size_t offset = values.size();
      ARROW_ASSIGN_OR_RAISE(const bool present, Put(field, *fields.child_data[i], row, values));
      if (!present) continue;
      ARROW_ASSIGN_OR_RAISE(const uint32_t id, KeyId(metadata, field));
      members.push_back({field.key, id, offset});
    }
    if (rest) {
      ARROW_ASSIGN_OR_RAISE(const auto others, format::VariantValue::Parse(BinaryAt(*rest, row)));
      if (others.type() != VariantType::kObject) {
        return Status::Invalid("a shredded object's value is not an object");
      }
      ARROW_ASSIGN_OR_RAISE(const auto unshredded, others.Members());
      for (const format::VariantMember& member : unshredded) {
        ARROW_ASSIGN_OR_RAISE(const std::string_view key, metadata.Key(member.key_id));
        // A shredded field speaks for its key even where it is missing.
        if (std::ranges::count(object.children, key, &Shredding::key) > 0) continue;
        members.push_back({key, member.key_id, values.size()});
        values += member.value.bytes();
      }
    }
    std::ranges::sort(members, {}, &Member::key);
    // Laid out in key order too, as some readers take a value's end from the next offset.
    std::string ordered;
    for (Member& member : members) {
      const std::string_view from = std::string_view(values).substr(member.offset);
      ARROW_ASSIGN_OR_RAISE(const auto value, format::VariantValue::Parse(from));
      member.offset = ordered.size();
      ordered += value.bytes();
    }
    PutContainer(VariantType::kObject, members, ordered, out);
    return Status::OK();
  }

  Result<uint32_t> KeyId(const format::VariantMetadata& metadata, const Shredding& field) {
    if (const auto known = key_ids_.find(&field); known != key_ids_.end()) return known->second;
    ARROW_ASSIGN_OR_RAISE(const std::optional<uint32_t> id, metadata.Find(field.key));
    if (!id) return Status::Invalid("a variant's metadata lacks its key \"", field.key, "\"");
    return key_ids_[&field] = *id;
  }

  std::string_view metadata_;
  std::unordered_map<const Shredding*, uint32_t> key_ids_;
};

}  // namespace

Result<ArrayPtr> Unshred(const Shredding& shredding, const ArrayData& group,
                         const ArrowTypePtr& variant_type) {
  const ArrayData& metadata = *group.child_data.back();
  Rebuilder rebuilder;
  std::string values;
  std::vector<int32_t> offsets(group.length + 1);
  for (int64_t row = 0; row < group.length; ++row) {
    if (metadata.IsValid(row)) {
      rebuilder.SetMetadata(BinaryAt(metadata, row));
      ARROW_ASSIGN_OR_RAISE(const bool present, rebuilder.Put(shredding, group, row, values));
      if (!present) values += kVariantNull;
    }
    if (values.size() > INT32_MAX) return ColumnTooLarge();
    offsets[row + 1] = static_cast<int32_t>(values.size());
  }
  const Validity all_valid{group.length};
  return MakeStruct(
      variant_type, {group.length, group.GetNullCount(), group.buffers[0]},
      {MakeLeaf(arrow::binary(), all_valid, {metadata.buffers[1], metadata.buffers[2]}),
       MakeLeaf(arrow::binary(), all_valid,
                {arrow::Buffer::FromVector(std::move(offsets)),
                 arrow::Buffer::FromString(std::move(values))})});
}

}  // namespace calve::read::parquet_format

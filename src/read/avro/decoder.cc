#include "read/avro/decoder.h"

#include <arrow/buffer.h>

#include <utility>

#include "avro/value_reader.h"
#include "read/columns/arrow_types.h"
#include "read/columns/byte_values.h"
#include "read/columns/constant_column.h"

namespace calve::read {
namespace {

using avro::Cursor;
using avro::Kind;
using avro::Node;
using avro::ValueReader;
using format::TypeId;

// Items that take no bytes could claim any count, so those of one batch are limited.
constexpr int64_t kMaxWeightlessItems = 1 << 24;

// The record that holds a map's key and value, where the map is stored as an array.
const Node* PairOf(const Node& array) {
  if (array.kind != Kind::kArray || array.logical_type != "map") return nullptr;
  const Node& item = *array.children[0].node;
  return item.kind == Kind::kRecord && item.children.size() == 2 ? &item : nullptr;
}

const std::vector<avro::Child>& PartsOf(const Node& nested) {
  const Node* pair = PairOf(nested);
  return pair != nullptr ? pair->children : nested.children;
}

class Decoder {
 public:
  virtual ~Decoder() = default;
  virtual void Decode(Cursor& cursor) = 0;
  /// Fills the slot under a null struct.
  virtual void AppendBlank() = 0;
  virtual Result<ArrayPtr> Finish(int64_t length) = 0;
};
using DecoderPtr = std::unique_ptr<Decoder>;

Result<std::vector<ArrayPtr>> FinishAll(const std::vector<DecoderPtr>& decoders, int64_t length) {
  std::vector<ArrayPtr> arrays;
  for (const DecoderPtr& decoder : decoders) {
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), decoder->Finish(length));
  }
  return arrays;
}

struct Column {
  const ColumnPlan& plan;
  /// As stored, with any union. Null where the file lacks the field.
  const Node* node;
  /// The running size of the batch.
  int64_t& bytes;
};

Result<DecoderPtr> MakeDecoder(const Column& column);

class ConstantDecoder final : public Decoder {
 public:
  explicit ConstantDecoder(const Column& column)
      : node_(column.node), constant_(column.plan.type, column.plan.constant) {}

  void Decode(Cursor& cursor) override { avro::Skip(node_->skip, cursor); }
  void AppendBlank() override {}
  Result<ArrayPtr> Finish(int64_t length) override { return constant_.Get(length); }

 private:
  const Node* node_;
  ConstantColumn constant_;
};

// Keeps validity for `Values`, which has Append(cursor), AppendEmpty() and Finish(type, validity).
template <typename Values>
class Nullable final : public Decoder {
 public:
  Nullable(const Column& column, int64_t width, Values values)
      : column_(column),
        type_(StorageType(*column.plan.type)),
        width_(width),
        values_(std::move(values)) {}

  void Decode(Cursor& cursor) override {
    if (column_.node->Enter(cursor) == nullptr) return AppendEmpty(false);
    column_.bytes += width_;
    valid_.push_back(1);
    values_.Append(cursor);
  }
  void AppendBlank() override { AppendEmpty(column_.plan.required); }

  Result<ArrayPtr> Finish(int64_t /*length*/) override {
    ARROW_ASSIGN_OR_RAISE(const Validity validity, Validity::FromBytes(valid_));
    valid_.clear();
    return values_.Finish(type_, validity);
  }

 private:
  void AppendEmpty(bool is_valid) {
    column_.bytes += width_;
    valid_.push_back(is_valid ? 1 : 0);
    values_.AppendEmpty();
  }

  const Column column_;
  const ArrowTypePtr type_;
  const int64_t width_;
  Values values_;
  std::vector<uint8_t> valid_;
};

template <typename Values>
DecoderPtr MakeNullable(const Column& column, int64_t width, Values values) {
  return std::make_unique<Nullable<Values>>(column, width, std::move(values));
}

// A boolean is gathered as `uint8_t`.
template <typename T>
struct Numbers {
  void Append(Cursor& cursor) {
    if constexpr (std::is_same_v<T, uint8_t>) {
      values.push_back(cursor.Boolean() ? 1 : 0);
    } else if constexpr (std::is_same_v<T, float>) {
      values.push_back(cursor.Float());
    } else if constexpr (std::is_same_v<T, double>) {
      values.push_back(reader.Real(cursor));
    } else if constexpr (std::is_same_v<T, format::Int128>) {
      values.push_back(reader.Decimal(cursor));
    } else {
      values.push_back(static_cast<T>(reader.Integer(cursor)));
    }
  }
  void AppendEmpty() { values.emplace_back(); }

  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity) {
    std::vector<T> taken = std::exchange(values, {});
    if constexpr (std::is_same_v<T, uint8_t>) {
      ARROW_ASSIGN_OR_RAISE(auto bits, PackBits(taken));
      return MakeLeaf(type, validity, {std::move(bits)});
    } else {
      return MakeLeaf(type, validity, {arrow::Buffer::FromVector(std::move(taken))});
    }
  }

  ValueReader reader;
  std::vector<T> values;
};

template <typename T>
DecoderPtr MakeNumbers(const Column& column, const ValueReader& reader) {
  return MakeNullable(column, sizeof(T), Numbers<T>{reader});
}

struct Strings {
  void Append(Cursor& cursor) {
    const std::string_view value = reader.Bytes(cursor, scratch);
    if (value.size() > INT32_MAX - data.size()) cursor.Fail();
    if (cursor.failed()) return;
    data.append(value);
    if (!is_fixed) bytes += std::ssize(value);
    offsets.push_back(static_cast<int32_t>(data.size()));
  }
  void AppendEmpty() { offsets.push_back(offsets.back()); }

  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity) {
    auto values = arrow::Buffer::FromString(std::exchange(data, {}));
    std::vector<int32_t> ends = std::exchange(offsets, {0});
    if (!is_fixed) {
      return MakeLeaf(type, validity,
                      {arrow::Buffer::FromVector(std::move(ends)), std::move(values)});
    }
    return MakeBytes(type, validity, [&](int64_t slot) {
      const auto value = std::string_view(*values).substr(ends[slot], ends[slot + 1] - ends[slot]);
      return value.empty() ? std::nullopt : std::optional(value);
    });
  }

  ValueReader reader;
  int64_t& bytes;
  /// Then each slot is counted at its full width already, null or not.
  bool is_fixed = false;
  std::vector<int32_t> offsets = {0};
  std::string data;
  std::string scratch;
};

// The wanted fields of a record, in the order wanted, and the program that reads them in the order
// stored.
class Fields {
 public:
  static Result<Fields> Make(const Node& record, const std::vector<ColumnPlan>& plans,
                             int64_t& bytes) {
    Fields fields;
    std::vector<std::vector<Decoder*>> by_place(record.children.size());
    for (const ColumnPlan& plan : plans) {
      const Node* node = plan.source ? record.children[plan.source->handle].node.get() : nullptr;
      ARROW_ASSIGN_OR_RAISE(fields.decoders_.emplace_back(), MakeDecoder({plan, node, bytes}));
      if (plan.source) by_place[plan.source->handle].push_back(fields.decoders_.back().get());
    }
    for (size_t i = 0; i < by_place.size(); ++i) {
      if (by_place[i].empty()) avro::AppendSkip(*record.children[i].node, fields.rest_);
      for (Decoder* decoder : by_place[i]) {
        fields.steps_.push_back(
            {std::exchange(fields.rest_, {}), decoder, decoder == by_place[i].back()});
      }
    }
    return fields;
  }

  void Append(Cursor& cursor) {
    for (const Step& step : steps_) {
      if (!step.before.empty()) avro::Skip(step.before, cursor);
      if (step.advances) {
        step.decoder->Decode(cursor);
        continue;
      }
      Cursor copy = cursor;
      step.decoder->Decode(copy);
      if (copy.failed()) cursor.Fail();
    }
    if (!rest_.empty()) avro::Skip(rest_, cursor);
  }
  void AppendEmpty() {
    for (const Step& step : steps_) step.decoder->AppendBlank();
  }

  const std::vector<DecoderPtr>& decoders() const { return decoders_; }
  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity) {
    ARROW_ASSIGN_OR_RAISE(auto children, FinishAll(decoders_, validity.length));
    return MakeStruct(type, validity, std::move(children));
  }

 private:
  struct Step {
    avro::SkipProgram before;
    Decoder* decoder = nullptr;
    /// False where the next step reads the same value.
    bool advances = true;
  };

  std::vector<DecoderPtr> decoders_;
  std::vector<Step> steps_;
  avro::SkipProgram rest_;
};

// A list's elements, or a map's keys and values, which take turns in either of its encodings.
struct Items {
  void Append(Cursor& cursor) {
    int64_t count = offsets.back();
    cursor.ForEachItem([&] {
      if (count == max_count) return cursor.Fail();
      ++count;
      for (const DecoderPtr& part : parts) part->Decode(cursor);
    });
    offsets.push_back(static_cast<int32_t>(count));
  }
  void AppendEmpty() { offsets.push_back(offsets.back()); }

  Result<ArrayPtr> Finish(const ArrowTypePtr& type, const Validity& validity) {
    ARROW_ASSIGN_OR_RAISE(auto children, FinishAll(parts, offsets.back()));
    return MakeRepeated(type, validity, std::exchange(offsets, {0}), std::move(children));
  }

  int64_t max_count = INT32_MAX;
  std::vector<DecoderPtr> parts;
  std::vector<int32_t> offsets = {0};
};

Result<DecoderPtr> MakeItems(const Column& column, const Node& node) {
  Items items;
  if (node.children[0].node->skip.empty()) items.max_count = kMaxWeightlessItems;
  const std::vector<avro::Child>& stored = PartsOf(node);
  for (size_t i = 0; i < stored.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(
        items.parts.emplace_back(),
        MakeDecoder({column.plan.children[i], stored[i].node.get(), column.bytes}));
  }
  return MakeNullable(column, sizeof(int32_t), std::move(items));
}

DecoderPtr MakePrimitive(const Column& column, const ValueReader& reader) {
  const format::Type& type = *column.plan.type;
  switch (type.id) {
    case TypeId::kBoolean:
      return MakeNumbers<uint8_t>(column, reader);
    case TypeId::kInt:
    case TypeId::kDate:
      return MakeNumbers<int32_t>(column, reader);
    case TypeId::kFloat:
      return MakeNumbers<float>(column, reader);
    case TypeId::kDouble:
      return MakeNumbers<double>(column, reader);
    case TypeId::kDecimal:
      return MakeNumbers<format::Int128>(column, reader);
    case TypeId::kUuid:
    case TypeId::kFixed:
      return MakeNullable(column, type.length, Strings{reader, column.bytes, true});
    case TypeId::kString:
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography:
      return MakeNullable(column, sizeof(int32_t), Strings{reader, column.bytes});
    default:
      return MakeNumbers<int64_t>(column, reader);
  }
}

Result<DecoderPtr> MakeDecoder(const Column& column) {
  const ColumnPlan& plan = column.plan;
  if (plan.source == nullptr || column.node->NonNull().kind == Kind::kNull) {
    return std::make_unique<ConstantDecoder>(column);
  }
  const Node& node = column.node->NonNull();
  if (plan.type->id == TypeId::kVariant && plan.children[1].source == nullptr) {
    return plan.Mismatch("a record without a variant value");
  }
  if (node.kind == Kind::kRecord) {
    ARROW_ASSIGN_OR_RAISE(Fields fields, Fields::Make(node, plan.children, column.bytes));
    return MakeNullable(column, 1, std::move(fields));
  }
  if (node.kind == Kind::kArray || node.kind == Kind::kMap) return MakeItems(column, node);
  const std::optional<ValueReader> reader = ValueReader::Make(node, *plan.type);
  if (!reader) return plan.Mismatch("an Avro " + node.ToString());
  return MakePrimitive(column, *reader);
}

class RowDecoder final : public AvroRowDecoder {
 public:
  Status Compile(const Node& record, const std::vector<ColumnPlan>& columns) {
    return Fields::Make(record, columns, bytes_).Value(&fields_);
  }

  void Decode(Cursor& cursor) override { fields_.Append(cursor); }
  int64_t bytes() const override { return bytes_; }
  Result<std::vector<ArrayPtr>> Finish(int64_t rows) override {
    bytes_ = 0;
    return FinishAll(fields_.decoders(), rows);
  }

 private:
  int64_t bytes_ = 0;
  Fields fields_;
};

}  // namespace

FileColumn ToFileColumn(const Node& node) {
  FileColumn column;
  if (node.kind == Kind::kRecord) {
    column.shape = FileColumn::Shape::kStruct;
  } else if (node.kind == Kind::kMap || PairOf(node) != nullptr) {
    column.shape = FileColumn::Shape::kMap;
  } else if (node.kind == Kind::kArray) {
    column.shape = FileColumn::Shape::kList;
  } else {
    return column;
  }
  for (const avro::Child& part : PartsOf(node)) {
    FileColumn child = ToFileColumn(part.node->NonNull());
    child.name = part.name;
    child.id = part.id;
    child.handle = static_cast<int32_t>(column.children.size());
    column.children.push_back(std::move(child));
  }
  return column;
}

Result<std::unique_ptr<AvroRowDecoder>> AvroRowDecoder::Make(
    const Node& record, const std::vector<ColumnPlan>& columns) {
  auto decoder = std::make_unique<RowDecoder>();
  ARROW_RETURN_NOT_OK(decoder->Compile(record, columns));
  return decoder;
}

}  // namespace calve::read

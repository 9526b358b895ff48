#include "inspect/rows.h"

#include <arrow/util/utf8.h>

#include <utility>

#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "read/columns/arrow_types.h"
#include "read/columns/constant_column.h"

namespace calve::inspect {
namespace {

using format::Field;
using format::TypeId;

class RowsReader final : public arrow::RecordBatchReader {
 public:
  RowsReader(const Columns& columns, NextRows next)
      : batch_type_(ListColumn("", format::StructType(columns)).type),
        schema_(read::ToArrowSchema(columns)),
        next_(std::move(next)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    batch->reset();
    if (next_) failure_ = Guarded([&] { return NextBatch(); }).Value(batch);
    if (!*batch) next_ = nullptr;
    return failure_;
  }

  Status Close() override {
    next_ = nullptr;
    return Status::OK();
  }

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> NextBatch() {
    ARROW_ASSIGN_OR_RAISE(Rows rows, next_());
    if (rows.empty()) return nullptr;
    std::vector<Literal> structs;
    structs.reserve(rows.size());
    for (Row& row : rows) structs.push_back(Literal::Items(std::move(row)));
    // A batch is one literal: a list of structs.
    ARROW_ASSIGN_OR_RAISE(
        const read::ArrayPtr list,
        read::ConstantColumn(batch_type_, Literal::Items(std::move(structs))).Get(1));
    arrow::ArrayDataVector arrays = list->child_data[0]->child_data;
    for (int i = 0; i < schema_->num_fields(); ++i) {
      arrays[i] = read::Relabel(arrays[i], schema_->field(i)->type());
    }
    return arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(arrays));
  }

  const format::TypePtr batch_type_;
  const std::shared_ptr<arrow::Schema> schema_;
  NextRows next_;
  Status failure_;
};

}  // namespace

Field Column(std::string name, format::TypePtr type) {
  return {.name = std::move(name), .type = std::move(type)};
}

Field Column(std::string name, TypeId type) {
  return Column(std::move(name), format::Primitive(type));
}

Field ListColumn(std::string name, format::TypePtr element) {
  return Column(std::move(name), format::ListType(Column("element", std::move(element))));
}

Field MapColumn(std::string name, TypeId value) {
  Field key = Column("key", TypeId::kString);
  key.required = true;
  return Column(std::move(name), format::MapType(std::move(key), Column("value", value)));
}

Literal Cell(const std::string& text) {
  arrow::util::InitializeUTF8();
  return Literal::Bytes(arrow::util::ValidateUTF8(text) ? text : format::FormatHex(text));
}

Literal CellOrNull(const std::string& text) { return text.empty() ? Literal() : Cell(text); }

Literal TimeCell(int64_t millis) {
  int64_t micros = 0;
  return __builtin_mul_overflow(millis, 1000, &micros) ? Literal() : Cell(micros);
}

std::string TimeText(int64_t millis) {
  return format::LiteralToText(*format::Primitive(TypeId::kTimestampTz), TimeCell(millis));
}

Literal BoundCell(const format::Type* type, const std::optional<std::string>& bound) {
  if (!bound) return {};
  const std::optional<Literal> value =
      type != nullptr ? format::LiteralFromBinary(*type, *bound) : std::nullopt;
  return Cell(value ? format::LiteralToText(*type, *value) : format::FormatHex(*bound));
}

Source SourceOf(Columns columns, Rows rows) {
  return {std::move(columns), [rows = std::move(rows)](const Needed&) mutable -> Result<NextRows> {
            return NextRows([rows = std::move(rows)]() mutable -> Result<Rows> {
              return std::exchange(rows, {});
            });
          }};
}

TableReader MakeReader(const Columns& columns, NextRows next) {
  return std::make_shared<RowsReader>(columns, std::move(next));
}

}  // namespace calve::inspect

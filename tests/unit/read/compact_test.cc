#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/util/decimal.h>
#include <parquet/arrow/writer.h>

#include "read/columns/arrow_types.h"
#include "read/task_units.h"
#include "stream/stream.h"
#include "support/results.h"
#include "support/scripted.h"

namespace calve::read {
namespace {

using test::Ok;

// Two batches of a file with a repeated string, a decimal of 9 digits and one of 18.
std::vector<std::shared_ptr<arrow::RecordBatch>> ReadSample(bool compact) {
  const std::vector<format::Field> fields{{1, "s", format::Primitive(format::TypeId::kString)},
                                          {2, "small", format::DecimalType(9, 2)},
                                          {3, "large", format::DecimalType(18, 2)}};
  const auto schema = ToArrowSchema(fields);
  arrow::StringBuilder text;
  arrow::Decimal128Builder small(schema->field(1)->type());
  arrow::Decimal128Builder large(schema->field(2)->type());
  for (int row = 0; row < 8; ++row) {
    Ok(row == 5 ? text.AppendNull() : text.Append(row % 2 == 0 ? "even" : "odd"));
    Ok(small.Append(arrow::Decimal128(-row)));
    Ok(large.Append(arrow::Decimal128(row * int64_t{10'000'000'000})));
  }
  const auto table =
      arrow::Table::Make(schema, {Ok(text.Finish()), Ok(small.Finish()), Ok(large.Finish())});
  const auto sink = Ok(arrow::io::BufferOutputStream::Create());
  Ok(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink));

  auto store = std::make_shared<test::ScriptedStore>();
  store->answer_at_once = true;
  store->files["f"] = Ok(sink->Finish())->ToString();
  auto context = std::make_shared<task::ScanContext>();
  context->schema = context->readable_schema = Ok(format::Schema::Make(fields));
  context->projection = {1, 2, 3};
  auto file =
      std::make_shared<format::ContentFile>(format::ContentFile{.path = "f", .record_count = 8});

  const stream::Execution execution(runtime::MakeResources({}), store);
  auto units =
      Ok(TaskUnits::Make(execution, context, {.batch_size = 4, .compact_arrays = compact}, true));
  stream::Stream stream(execution, {});
  stream.Add(Ok(units.UnitFor({context, file, {}, 0, 0, expr::True()})).unit);
  stream.Close();
  std::vector<std::shared_ptr<arrow::RecordBatch>> batches;
  while (const auto item = Ok(stream.Next())) {
    batches.push_back(std::static_pointer_cast<arrow::RecordBatch>(item->value));
    Ok(batches.back()->ValidateFull());
  }
  return batches;
}

TEST(CompactArrays, KeepDictionariesAndNarrowDecimalsOnlyWhenAsked) {
  const auto plain = ReadSample(false);
  const auto compact = ReadSample(true);
  ASSERT_EQ(plain.size(), 2);
  ASSERT_EQ(compact.size(), 2);
  const auto types = [](const arrow::RecordBatch& batch) {
    std::vector<std::string> names;
    names.reserve(batch.num_columns());
    for (const auto& field : batch.schema()->fields()) names.push_back(field->type()->name());
    return names;
  };
  EXPECT_THAT(types(*plain[1]), testing::ElementsAre("utf8", "decimal128", "decimal128"));
  EXPECT_THAT(types(*compact[1]), testing::ElementsAre("dictionary", "decimal32", "decimal64"));
  EXPECT_EQ(compact[0]->column_data(0)->dictionary, compact[1]->column_data(0)->dictionary);
  EXPECT_TRUE(compact[1]->column(0)->IsNull(1));
  for (const int column : {1, 2}) {
    EXPECT_EQ(compact[1]->column(column)->ToString(), plain[1]->column(column)->ToString());
  }
}

}  // namespace
}  // namespace calve::read

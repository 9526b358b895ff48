#include "calve/output.h"

#include <arrow/array/array_run_end.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <filesystem>
#include <string>
#include <vector>

#include "output/escape.h"
#include "output/table_layout.h"
#include "support/results.h"

namespace calve::output {
namespace {

using arrow::TimeUnit;
using test::Failure;
using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;
using enum OutputFormat;
using Batch = std::shared_ptr<arrow::RecordBatch>;
using TypePtr = std::shared_ptr<arrow::DataType>;

std::shared_ptr<arrow::Array> Array(const TypePtr& type, std::string_view json) {
  return Ok(arrow::json::ArrayFromJSONString(type, json));
}

Batch Column(const std::shared_ptr<arrow::Array>& array, const std::string& name = "v") {
  return arrow::RecordBatch::Make(arrow::schema({{name, array->type()}}), array->length(), {array});
}

class Output : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path() const { return folder_ + "/out"; }
  bool FolderIsEmpty() const { return std::filesystem::is_empty(folder_); }

  std::string Contents() const {
    const auto file = Ok(arrow::io::ReadableFile::Open(path()));
    return Ok(file->Read(Ok(file->GetSize())))->ToString();
  }

  std::string Written(const std::vector<Batch>& batches, const OutputOptions& options) const {
    OutputFile file(path());
    Ok(file.Open());
    const auto writer = Ok(BatchWriter::Make(file, batches[0]->schema(), options));
    for (const Batch& batch : batches) Ok(writer->Write(*batch));
    Ok(writer->Finish());
    Ok(file.Commit());
    return Contents();
  }

  // The JSON of each value, with spaces between.
  std::string Json(const std::shared_ptr<arrow::Array>& array) const {
    const std::string lines = Written({Column(array)}, {.format = kJsonLines});
    std::string values;
    for (size_t at = 0; at < lines.size(); at = lines.find('\n', at) + 1) {
      values += (at == 0 ? "" : " ") + lines.substr(at + 5, lines.find('\n', at) - at - 6);
    }
    return values;
  }

 private:
  std::string folder_ = testing::TempDir() + "calve-output-XXXXXX";
};

struct TypeCase {
  TypePtr type;
  std::string input;
  std::string json;
};

std::vector<TypeCase> FlatCases() {
  using namespace arrow;  // NOLINT(google-build-using-namespace)
  return {
      {null(), "null", "null"},
      {boolean(), "true, false", "true false"},
      {int8(), "-128", "-128"},
      {int16(), "-32768", "-32768"},
      {int32(), "-2147483648", "-2147483648"},
      {int64(), "-9223372036854775808", "-9223372036854775808"},
      {uint8(), "255", "255"},
      {uint16(), "65535", "65535"},
      {uint32(), "4294967295", "4294967295"},
      {uint64(), "18446744073709551615", "18446744073709551615"},
      {float16(), "1.5", "1.5"},
      {float32(), "0.1, 3", "0.1 3.0"},
      {float64(), "-0.0, 1e300, 5e-324, NaN, Inf, -Inf",
       R"(-0.0 1e+300 5e-324 "NaN" "Infinity" "-Infinity")"},
      {decimal32(5, 2), R"("-0.05", "0.00", "0.50", "123.40")",
       R"("-0.05" "0.00" "0.50" "123.40")"},
      {decimal64(12, 0), R"("-7", "0")", R"("-7" "0")"},
      {decimal128(38, 1), R"("-9999999999999999999999999999999999999.9")",
       R"("-9999999999999999999999999999999999999.9")"},
      {decimal256(50, 3), R"("-1.250")", R"("-1.250")"},
      {date32(), "-1, 11016, -719528, -719529, 2932897, 2147483647",
       R"("1969-12-31" "2000-02-29" "0000-01-01" "-0001-12-31" "+10000-01-01" "+5881580-07-11")"},
      {date64(), "-86400000", R"("1969-12-31")"},
      {time32(TimeUnit::SECOND), "3661", R"("01:01:01")"},
      {time32(TimeUnit::MILLI), "1", R"("00:00:00.001")"},
      {time64(TimeUnit::MICRO), "86399999999", R"("23:59:59.999999")"},
      {timestamp(TimeUnit::SECOND), "9223372036854775807", R"("+292277026596-12-04T15:30:07")"},
      {timestamp(TimeUnit::MICRO, "UTC"), "-1", R"("1969-12-31T23:59:59.999999+00:00")"},
      {timestamp(TimeUnit::NANO), "-9223372036854775808", R"("1677-09-21T00:12:43.145224192")"},
      {duration(TimeUnit::MILLI), "-1500, 0", R"("PT-1.500S" "PT0S")"},
      {month_interval(), "14", R"("P14M")"},
      {day_time_interval(), "[1, 2000]", R"("P1DT2S")"},
      {month_day_nano_interval(), "[1, -2, 3]", R"("P1M-2DT0.000000003S")"},
      {utf8(), R"("", "a\"\\\n")", R"("" "a\"\\\n")"},
      {large_utf8(), R"("é")", R"("é")"},
      {utf8_view(), R"("a", "longer than twelve bytes")", R"("a" "longer than twelve bytes")"},
      {binary(), R"("", "\u0000z")", R"("" "007a")"},
      {large_binary(), R"("z")", R"("7a")"},
      {binary_view(), R"("z")", R"("7a")"},
      {fixed_size_binary(2), R"("az")", R"("617a")"},
  };
}

std::vector<TypeCase> NestedCases() {
  using namespace arrow;  // NOLINT(google-build-using-namespace)
  const FieldVector fields = {field("a", int8()), field("\"", utf8())};
  return {
      {list(float64()), "[], [1, null, NaN]", R"([] [1.0,null,"NaN"])"},
      {large_list(list(int8())), "[[1], null], [[2]]", "[[1],null] [[2]]"},
      {list_view(int8()), "[1], [2, 3]", "[1] [2,3]"},
      {large_list_view(int8()), "[1], [2, 3]", "[1] [2,3]"},
      {fixed_size_list(int8(), 2), "[1, 2]", "[1,2]"},
      {struct_(fields), R"([1, "x"], [null, null])", R"({"a":1,"\"":"x"} {"a":null,"\"":null})"},
      {map(utf8(), int8()), R"([], [["k", 1], ["l", null]])", R"({} {"k":1,"l":null})"},
      {map(int8(), utf8()), R"([[1, "x"]])", R"([{"key":1,"value":"x"}])"},
      {dictionary(int8(), utf8()), R"("x", "y", "x")", R"("x" "y" "x")"},
      {dictionary(int32(), int64()), "7, 8", "7 8"},
      {sparse_union(fields, {3, 5}), R"([3, 1], [5, "x"])", R"(1 "x")"},
      {dense_union(fields, {3, 5}), R"([3, 1], [5, "x"], [3, 2])", R"(1 "x" 2)"},
  };
}

TEST_F(Output, EveryTypeHasItsJsonWholeOrSliced) {
  for (const auto& cases : {FlatCases(), NestedCases()}) {
    for (const auto& [type, input, json] : cases) {
      const auto array = Array(type, std::string("[null, ").append(input).append(", null]"));
      EXPECT_EQ(Json(array), "null " + json + " null") << type->ToString();
      EXPECT_EQ(Json(array->Slice(1)), json + " null") << type->ToString();
    }
  }
}

TEST_F(Output, UuidsRunsAndNegativeScalesShowTheirValues) {
  EXPECT_EQ(Json(Ok(Array(arrow::int32(), "[12, 0]")->View(arrow::decimal32(5, -2)))),
            R"("1200" "0")");
  const auto bytes = Array(arrow::fixed_size_binary(16), R"(["0123456789abcdef"])");
  EXPECT_EQ(Json(arrow::ExtensionType::WrapArray(arrow::extension::uuid(), bytes)),
            R"("30313233-3435-3637-3839-616263646566")");
  const auto runs = Ok(arrow::RunEndEncodedArray::Make(4, Array(arrow::int32(), "[2, 3, 4]"),
                                                       Array(arrow::int8(), "[7, null, 8]")));
  EXPECT_EQ(Json(runs->Slice(1)), "7 null 8");
}

Batch Tagged(const std::shared_ptr<arrow::Array>& array, const std::string& extension,
             const std::string& parameters = "") {
  const auto metadata = arrow::key_value_metadata(
      {"PARQUET:field_id", "ARROW:extension:name", "ARROW:extension:metadata"},
      {"7", extension, parameters});
  return arrow::RecordBatch::Make(arrow::schema({arrow::field("v", array->type(), metadata)}),
                                  array->length(), {array});
}

Batch Variants(std::string_view json) {
  const auto storage = arrow::struct_({arrow::field("metadata", arrow::binary(), false),
                                       arrow::field("value", arrow::binary(), false)});
  return Tagged(Array(storage, json), "arrow.parquet.variant");
}

TEST_F(Output, AVariantIsItsJsonAndADamagedOneNamesItsColumn) {
  const Batch batch = Variants(R"([["\u0001\u0000\u0000", "\u0005x"], null])");
  EXPECT_EQ(Written({batch}, {.format = kJsonLines}), "{\"v\":\"x\"}\n{\"v\":null}\n");
  EXPECT_EQ(Written({batch}, {.format = kCsv}), "v\n\"\"\"x\"\"\"\n\n");
  for (const OutputFormat format : {kTable, kCsv, kJsonLines}) {
    EXPECT_THAT([&] { Written({Variants(R"([["", ""]])")}, {.format = format}); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("column v: damaged variant")));
  }
}

TEST_F(Output, ParquetKeepsIdsAndTheLogicalTypesOfVariantAndGeo) {
  const auto logical_type = [&](const Batch& batch) {
    Written({batch}, {.format = kParquet});
    const auto metadata = parquet::ParquetFileReader::OpenFile(path())->metadata();
    const auto& node = metadata->schema()->group_node()->field(0);
    EXPECT_EQ(node->field_id(), 7);
    EXPECT_EQ(metadata->num_rows(), 1);
    return node->logical_type()->ToString();
  };
  const auto wkb = Array(arrow::binary(), R"(["not WKB, which is passed on as it is"])");
  EXPECT_THAT(logical_type(Variants("[null]")), HasSubstr("Variant"));
  EXPECT_EQ(logical_type(Tagged(wkb, "geoarrow.wkb", R"({"crs":"OGC:CRS84"})")), "Geometry(crs=)");
  EXPECT_EQ(logical_type(Tagged(wkb, "geoarrow.wkb", R"({"crs":"srid:4","edges":"karney"})")),
            "Geography(crs=srid:4, algorithm=karney)");
}

TEST_F(Output, ParquetEndsRowGroupsByBytes) {
  const Batch mebibyte = Column(Array(arrow::utf8(), "[\"" + std::string(1U << 20U, 'x') + "\"]"));
  Written(std::vector(65, mebibyte), {.format = kParquet});
  const auto metadata = parquet::ParquetFileReader::OpenFile(path())->metadata();
  ASSERT_EQ(metadata->num_row_groups(), 3);
  EXPECT_EQ(metadata->RowGroup(0)->num_rows(), 32);
}

TEST_F(Output, CsvQuotesWhatItMustAndTellsNullFromEmpty) {
  const auto text = Array(arrow::utf8(), R"([null, "", "a b", "1234567,", "\"", "a\nb", "\r"])");
  EXPECT_EQ(Written({Column(text, "a,b")}, {.format = kCsv}),
            "\"a,b\"\n\n\"\"\na b\n\"1234567,\"\n\"\"\"\"\n\"a\nb\"\n\"\r\"\n");
  EXPECT_EQ(Written({Column(Array(arrow::binary(), R"([null, "", "z"])"))}, {.format = kCsv}),
            "v\n\n\"\"\n7a\n");
}

TEST_F(Output, TheFormulaGuardTouchesOnlyText) {
  const OutputOptions guarded{.format = kCsv, .guard_formulas = true};
  const auto text = Array(arrow::utf8(), R"(["=1,2", "+1", "-1", "@a", "\tx", " =1", "a=1"])");
  EXPECT_EQ(Written({Column(text, "=n")}, guarded),
            "'=n\n\"'=1,2\"\n'+1\n'-1\n'@a\n'\tx\n' =1\na=1\n");
  EXPECT_EQ(Written({Column(Array(arrow::int8(), "[-1]"))}, guarded), "v\n-1\n");
}

TEST_F(Output, ATableAlignsWideCharactersAndCountsItsRows) {
  const auto schema = arrow::schema({{"na\tme", arrow::utf8()}, {"n", arrow::int32()}});
  const Batch batch =
      arrow::RecordBatch::Make(schema, 3,
                               {Array(arrow::utf8(), R"(["日本語", "e\u0301", null])"),
                                Array(arrow::int32(), "[1, 200, null]")});
  EXPECT_EQ(Written({batch}, {.format = kTable}),
            "na\\tme     n\n"
            "──────  ────\n"
            "日本語     1\n"
            "e\u0301        200\n"
            "NULL    NULL\n"
            "(3 rows)\n");
  EXPECT_EQ(Written({batch->Slice(0, 0)}, {.format = kTable}), "na\\tme  n\n──────  ─\n(0 rows)\n");
}

TEST_F(Output, ATableWidensForLaterRowsRatherThanCutThem) {
  std::vector batches(1000, Column(Array(arrow::int32(), "[1]")));
  batches.push_back(Column(Array(arrow::int32(), "[123]")));
  EXPECT_THAT(Written(batches, {.format = kTable}),
              testing::EndsWith("1\n1\n\n  v\n───\n123\n(1001 rows)\n"));
}

TEST(TableLayout, TextGivesWayBeforeNumbersAndColumns) {
  const std::vector<ColumnNeeds> needs = {{2, 19, 19}, {4, 100, 0}, {4, 14, 0}, {30, 5, 5}};
  EXPECT_THAT(FitColumns(needs, 200), ElementsAre(19, 100, 14, 30));
  EXPECT_THAT(FitColumns(needs, 80), ElementsAre(19, 21, 14, 20));
  EXPECT_THAT(FitColumns(needs, 40), ElementsAre(19, 19));
  EXPECT_THAT(FitColumns(needs, 5), ElementsAre(19));
}

TEST(Escape, NothingThatATerminalActsOnSurvivesAtAnyPosition) {
  struct Case {
    std::string text, printable, json;
  };
  const std::vector<Case> cases = {
      {std::string(1, '\0'), "\\x00", "\\u0000"},
      {"\x1b[2J", "\\x1b[2J", "\\u001b[2J"},
      {"\r\n\t\x7f", R"(\r\n\t\x7f)", R"(\r\n\t\u007f)"},
      {"\xc2\x9b", "\\u009b", "\\u009b"},
      {"\xe2\x80\xa8", "\\u2028", "\\u2028"},
      {"\"\\", "\"\\", R"(\"\\)"},
      {"é日😀", "é日😀", "é日😀"},
      {"\x9b", "\\x9b", "\\ufffd"},
      {"\xc0\x80", "\\xc0\\x80", "\\ufffd\\ufffd"},
      {"\xe6\x97", "\\xe6\\x97", "\\ufffd\\ufffd"},
      {"\xed\xa0\x80", R"(\xed\xa0\x80)", R"(\ufffd\ufffd\ufffd)"},
      {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)", R"(\ufffd\ufffd\ufffd\ufffd)"},
  };
  for (const Case& each : cases) {
    for (size_t before = 0; before <= 16; ++before) {
      const auto placed = [&](const std::string& middle) {
        return std::string(before, 'x') + middle + std::string(16 - before, 'x');
      };
      EXPECT_EQ(Printable(placed(each.text)), placed(each.printable));
      TextBuffer json;
      AppendJsonString(placed(each.text), json);
      EXPECT_EQ(json.view(), '"' + placed(each.json) + '"');
    }
  }
}

TEST(Escape, WidthsAreATerminals) {
  const std::vector<std::pair<std::string, size_t>> cases = {{"é", 1},  {"e\u0301", 1}, {"語", 2},
                                                             {"한", 2}, {"ｱ", 1},       {"Ａ", 2},
                                                             {"🚀", 2}, {"✅", 2},      {"ที่", 1}};
  for (const auto& [text, width] : cases) EXPECT_EQ(FitWidth(text, 9).width, width) << text;
}

TEST_F(Output, ADiscardedFileCannotBeCommittedAndLeavesNothing) {
  OutputFile file(path());
  Ok(file.Open());
  Ok(file.Write("partial"));
  EXPECT_FALSE(FolderIsEmpty());
  file.Discard();
  EXPECT_THAT(Failure(file.Write("more")), HasSubstr(path()));
  EXPECT_THAT(Failure(file.Commit()), HasSubstr(path()));
  EXPECT_TRUE(FolderIsEmpty());
}

TEST_F(Output, AWriterThatIsDroppedWritesNoFooter) {
  const Batch batch = Column(Array(arrow::int8(), "[1]"));
  OutputFile file(path());
  Ok(file.Open());
  Ok(Ok(BatchWriter::Make(file, batch->schema(), {.format = kParquet}))->Write(*batch));
  Ok(file.Commit());
  EXPECT_EQ(Contents(), "");
}

TEST_F(Output, ABatchOfAnotherSchemaIsRefused) {
  OutputFile file(path());
  Ok(file.Open());
  const auto writer = Ok(BatchWriter::Make(file, arrow::schema({{"v", arrow::utf8()}})));
  EXPECT_THAT(Failure(writer->Write(*Column(Array(arrow::int8(), "[1]")))), HasSubstr("schema"));
}

}  // namespace
}  // namespace calve::output

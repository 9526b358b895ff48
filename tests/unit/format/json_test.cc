#include <fmt/format.h>

#include "format/spec_json.h"
#include "format/table_metadata.h"
#include "support/json.h"

namespace calve::format {
namespace {

using test::Failure;
using test::Ok;
using test::ParseJson;
using test::ParseTableMetadata;
using test::Replace;
using ::testing::HasSubstr;

TEST(Json, ErrorsNameTheirPath) {
  const JsonDocument document = ParseJson(
      "\xEF\xBB\xBF"
      R"({"a":[0,{"b":1.5,"c":null}],"d":1,"d":2})");
  const Json item = Ok(document.root().GetArray("a"))[1];
  EXPECT_EQ(Failure(Ok(item.Get("b")).AsInt64()), "$.a[1].b: expected a 64-bit integer, found 1.5");
  EXPECT_EQ(Failure(item.Get("c")), "$.a[1].c: required, but null");
  EXPECT_EQ(Failure(item.Get("z")), "$.a[1].z: required, but missing");
  EXPECT_TRUE(item.Has("c"));
  EXPECT_EQ(Ok(document.root().GetId("d")), 2);
}

TEST(Json, RefusesWhatIsBrokenOrTooDeep) {
  for (const char* text : {"", " ", "{", "{} x", "[1,]", "\"\xFF\""}) {
    EXPECT_THAT(Failure(JsonDocument::Parse(text)), HasSubstr("not valid JSON")) << text;
  }
  EXPECT_THAT(Failure(JsonDocument::Parse(std::string(600, '[') + std::string(600, ']'))),
              HasSubstr("nested more than"));
}

TEST(JsonWriter, EscapesStrings) {
  const std::string text("\"\\\n\0é", 6);
  EXPECT_EQ(Ok(ParseJson(JsonWriter().String(text).Finish()).root().AsString()), text);
}

TEST(LiteralJson, ReadsLooseSpellingsAndWritesTheSpecs) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"double", "3", "3.0"},
      {"double", R"("NaN")", R"("NaN")"},
      {"float", "1.1", "1.1"},
      {"long", R"("12")", "12"},
      {"boolean", R"("TRUE")", "true"},
      {"decimal(9,2)", "1.5", R"("1.50")"},
      {"date", "1", R"("1970-01-02")"},
      {"time", "0", R"("00:00:00")"},
      {"time", "86399999999", R"("23:59:59.999999")"},
      {"time", "86400000000", "86400000000"},
      {"time", "-1", "-1"},
      {"timestamptz", R"("1970-01-01T01:00:00.100+01:00")", R"("1970-01-01T00:00:00.1+00:00")"},
      {"binary", R"("0a")", R"("0A")"}};
  for (const auto& [name, given, expected] : cases) {
    const TypePtr type = PrimitiveFromName(name);
    JsonWriter out;
    WriteLiteral(out, *type, Ok(LiteralFromJson(*type, ParseJson(given).root())));
    EXPECT_EQ(out.Finish(), expected);
  }
  EXPECT_THAT(
      Failure(LiteralFromJson(*DecimalType(38, 20), ParseJson("0.12345678901234567891").root())),
      HasSubstr("is not a value of type decimal(38, 20)"));
}

constexpr std::string_view kSchema =
    R"({"type":"struct","schema-id":3,"identifier-field-ids":[1],"fields":[)"
    R"({"id":1,"name":"id","required":true,"type":"long","doc":"key","write-default":4},)"
    R"({"id":2,"name":"m","required":false,"type":{"type":"map","key-id":3,"key":"string",)"
    R"("value-id":4,"value":{"type":"list","element-id":5,"element":"date",)"
    R"("element-required":false},"value-required":true},)"
    R"("initial-default":{"keys":["k"],"values":[["2020-01-01",null]]}},)"
    R"({"id":6,"name":"s","required":false,"type":{"type":"struct","fields":[)"
    R"({"id":7,"name":"x","required":false,"type":"int","initial-default":9}]},)"
    R"("initial-default":{"7":9}}]})";

Result<std::string> RewriteSchema(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const SchemaPtr schema, SchemaFromJson(ParseJson(text).root()));
  JsonWriter out;
  WriteSchema(out, *schema);
  return out.Finish();
}

TEST(SchemaJson, GoesBothWays) {
  EXPECT_EQ(Ok(RewriteSchema(kSchema)), kSchema);
  EXPECT_EQ(Ok(RewriteSchema(Replace(kSchema, R"({"7":9})", "{}"))), kSchema);
}

TEST(SchemaJson, OnlyADefaultThatRowsDependOnMustBeRight) {
  EXPECT_EQ(Ok(RewriteSchema(Replace(kSchema, R"(default":4)", R"~(default":"now()")~"))),
            Replace(kSchema, R"(,"write-default":4)", ""));
  EXPECT_THAT(
      Failure(RewriteSchema(Replace(kSchema, "2020-01-01", "today"))),
      HasSubstr("$.fields[1].initial-default.values[0][0]: \"today\" is not a value of type date"));
}

TEST(NameMappingJson, GoesBothWays) {
  constexpr std::string_view kText =
      R"([{"field-id":1,"names":["a.b","c"],"fields":[{"names":[]}]}])";
  JsonWriter out;
  WriteNameMapping(out, Ok(NameMappingFromJson(ParseJson(kText).root())));
  EXPECT_EQ(out.Finish(), kText);
}

constexpr std::string_view kTable = R"~({"format-version":2,"location":"/t","current-schema-id":0,
  "schemas":[
    {"schema-id":5,"fields":[{"id":1,"name":"d","required":false,"type":"date"},
                             {"id":2,"name":"gone","required":false,"type":"decimal(4,2)"}]},
    {"schema-id":0,"fields":[{"id":1,"name":"d","required":false,"type":"date"}]}],
  "partition-specs":[{"spec-id":1,"fields":[
    {"name":"d_day","transform":"day","source-id":1,"field-id":1000},
    {"name":"g","transform":"truncate[100]","source-id":2,"field-id":1001}]}],
  "properties":{"n":4,"schema.name-mapping.default":"[]"},"current-snapshot-id":7,
  "snapshots":[{"snapshot-id":7,"timestamp-ms":1,"manifest-list":"l","summary":{"a":"b"}}]})~";

TEST(TableMetadata, LoadsWhatWritersLeaveOutOrGetWrong) {
  const TableMetadataPtr table = Ok(ParseTableMetadata(kTable));
  EXPECT_EQ(table->current_schema->schema_id(), 0);
  EXPECT_EQ(table->specs.at(1)->fields[1].type->ToString(), "decimal(4, 2)");
  EXPECT_EQ(table->default_spec_id, 1);
  EXPECT_EQ(table->refs.at("main").snapshot_id, 7);
  EXPECT_EQ(table->FindSnapshot(7)->operation, "");
  EXPECT_EQ(table->properties.at("n"), "4");
  EXPECT_TRUE(table->name_mapping);
  EXPECT_FALSE(Ok(ParseTableMetadata(Replace(kTable, R"("[]")", R"("[")")))->name_mapping);
  for (const char* none : {"-1", "null"}) {
    EXPECT_FALSE(Ok(ParseTableMetadata(Replace(kTable, ":7", fmt::format(":{}", none))))
                     ->current_snapshot_id);
  }
  const std::string wide = ":18446744073709551614";
  EXPECT_EQ(
      Ok(ParseTableMetadata(Replace(Replace(kTable, ":7", wide), ":7", wide)))->current_snapshot_id,
      -2);
}

TEST(TableMetadata, ReadsTheOldestForm) {
  const TableMetadataPtr table = Ok(ParseTableMetadata(R"({"format-version":1,"location":"/t",
    "schema":{"type":"struct","fields":[{"id":1,"name":"a","required":true,"type":"int"}]},
    "partition-spec":[{"name":"a","transform":"identity","source-id":1},
                      {"name":"b","transform":"identity","source-id":9}],
    "snapshots":[{"snapshot-id":1,"timestamp-ms":1,"manifests":["m"]}]})"));
  EXPECT_EQ(table->specs.at(0)->fields[1].field_id, 1001);
  EXPECT_EQ(table->specs.at(0)->fields[1].type->id, TypeId::kUnknown);
  EXPECT_EQ(table->snapshots[0].manifests, std::vector<std::string>{"m"});
  EXPECT_EQ(table->snapshots[0].sequence_number, 0);
}

TEST(TableMetadata, RefusesWhatWouldGiveWrongRows) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"(version":2)", R"(version":4)", "format version 4, and calve reads versions 1 to 3"},
      {R"(current-schema-id":0)", R"(current-schema-id":1)", "there is no schema 1"},
      {R"("schema-id":5)", R"("schema-id":0)", "schema id 0 is repeated"},
      {":7", ":8", "the current snapshot, 8, is not among"},
      {R"("manifest-list":"l",)", "", "$.snapshots[0]: has neither"},
      {R"("properties")", R"("refs":{"main":{"snapshot-id":3,"type":"branch"}},"properties")",
       "main is at 3"}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Failure(ParseTableMetadata(Replace(kTable, from, to))), HasSubstr(message));
  }
}

TEST(TableMetadata, ATransformOfSeveralSourcesIsUnknown) {
  const TableMetadataPtr table =
      Ok(ParseTableMetadata(Replace(kTable, R"("source-id":1)", R"("source-ids":[1,2])")));
  EXPECT_EQ(table->specs.at(1)->fields[0].transform.kind, Transform::Kind::kUnknown);
  JsonWriter out;
  WritePartitionSpec(out, *table->specs.at(1));
  EXPECT_THAT(out.Finish(), HasSubstr(R"("transform":"day","source-ids":[1,2],)"));
}

TEST(TableMetadata, HoldsTenThousandColumnsAndSnapshots) {
  std::string columns;
  std::string snapshots;
  for (int id = 100; id < 10100; ++id) {
    columns += fmt::format(
        R"({{"id":{0},"name":"c{0}","required":false,"type":"int","write-default":"?"}},)", id);
    snapshots += fmt::format(R"({{"snapshot-id":{},"timestamp-ms":1,"manifests":[]}},)", id);
  }
  const TableMetadataPtr table =
      Ok(ParseTableMetadata(Replace(Replace(kTable, R"("fields":[)", R"("fields":[)" + columns),
                                    R"("snapshots":[)", R"("snapshots":[)" + snapshots)));
  EXPECT_EQ(table->FindSchemaWithField(10099)->FullName(10099), "c10099");
  EXPECT_EQ(table->FindSnapshot(10099), &table->snapshots[9999]);
}

constexpr std::string_view kFile =
    R"({"spec-id":1,"content":"equality-deletes","file-path":"s3://b/a%20b","file-format":"orc",)"
    R"("partition":[null,"-100.00"],"file-size-in-bytes":9,"record-count":2,)"
    R"("value-counts":{"keys":[1,2],"values":[2,0]},"lower-bounds":{"keys":[2],"values":["FE0C"]},)"
    R"("upper-bounds":{"keys":[],"values":[]},)"
    R"("key-metadata":"00","split-offsets":[3],"equality-ids":[2],"sort-order-id":0,)"
    R"("referenced-data-file":"d","content-offset":4,"content-size-in-bytes":5})";

Result<std::string> RewriteFile(std::string_view text) {
  const SpecsById specs = Ok(ParseTableMetadata(kTable))->specs;
  ARROW_ASSIGN_OR_RAISE(const ContentFile file, ContentFileFromJson(ParseJson(text).root(), specs));
  JsonWriter out;
  WriteContentFileMembers(out.BeginObject(), file, *specs.at(1));
  out.EndObject();
  return out.Finish();
}

TEST(ContentFileJson, ReadsBothDialectsAndWritesTheNewer) {
  EXPECT_EQ(Ok(RewriteFile(kFile)), kFile);
  std::string older =
      Replace(Replace(kFile, "equality-deletes", "EQUALITY_DELETES"), R"("orc")", R"("ORC")");
  older = Replace(older, R"([null,"-100.00"])", R"({"1001":"-100.00"})");
  EXPECT_EQ(Ok(RewriteFile(older)), kFile);
}

TEST(ContentFileJson, RefusesByPath) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"(id":1)", R"(id":2)", "$.spec-id: partition spec 2 is not given"},
      {R"("orc")", R"("csv")", "$.file-format: 'csv' is none of"},
      {"null,", "", "$.partition: has 1 values"},
      {R"("partition")", R"("other")", "$.partition: required"},
      {"[2,0]", "[2]", "$.value-counts: keys and values differ"},
      {"FE0C", "FE0", "$.lower-bounds.values[0]: expected pairs"},
      {":9", ":-9", "$.file-size-in-bytes: a size cannot be negative"}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Failure(RewriteFile(Replace(kFile, from, to))), HasSubstr(message));
  }
}

}  // namespace
}  // namespace calve::format

#include <cmath>

#include "format/literal_binary.h"
#include "format/literal_text.h"
#include "format/metadata_columns.h"
#include "format/transform.h"
#include "support/results.h"

namespace calve::format {
namespace {

using test::Failure;
using test::Ok;
using ::testing::HasSubstr;

Literal Value(std::string_view type, std::string_view text) {
  const std::optional<Literal> value = LiteralFromText(*PrimitiveFromName(type), text);
  if (!value) throw std::runtime_error("cannot read " + std::string(text));
  return *value;
}

Field Column(int32_t id, std::string name, TypePtr type = Primitive(TypeId::kInt)) {
  return {id, std::move(name), std::move(type), false, {}, {}, {}};
}

std::string Describe(const Result<std::vector<Field>>& fields) {
  return StructType(Ok(fields))->ToString();
}

TEST(TypeName, IgnoresCaseAndBlanks) {
  EXPECT_EQ(*PrimitiveFromName("decimal(20,0)"), *PrimitiveFromName("DECIMAL( 20, 0 )"));
  for (const char* name : {"timestamptz_ns", "decimal(9, 2)", "fixed[3]", "variant", "unknown",
                           "geometry", "geometry(srid:4326)", "geography(OGC:CRS84, karney)"}) {
    EXPECT_EQ(PrimitiveFromName(name)->ToString(), name);
  }
  for (const char* name :
       {"", "decimal", "decimal(39,0)", "decimal(5)", "fixed[-1]", "fixed[", "struct", "text"}) {
    EXPECT_EQ(PrimitiveFromName(name), nullptr) << name;
  }
}

TEST(Literal, IdentityAndKeysAgree) {
  const std::vector<Literal> distinct = {Literal(),
                                         Literal::Boolean(false),
                                         Literal::Integer(0),
                                         Literal::Real(0.0),
                                         Literal::Real(-0.0),
                                         Literal::Real(NAN),
                                         Literal::Decimal(0),
                                         Literal::Bytes(""),
                                         Literal::Items({}),
                                         Literal::Items({Literal::Bytes("a"), Literal::Bytes("")}),
                                         Literal::Items({Literal::Bytes(""), Literal::Bytes("a")})};
  const auto key = [](const Literal& value) {
    std::string bytes;
    value.AppendKey(bytes);
    return bytes;
  };
  for (const Literal& left : distinct) {
    for (const Literal& right : distinct) {
      EXPECT_EQ(left == right, &left == &right);
      EXPECT_EQ(key(left) == key(right), &left == &right);
    }
  }
  EXPECT_EQ(key(Literal::Real(NAN)), key(Literal::Real(-NAN)));
  EXPECT_EQ(Literal::Real(-0.0).Compare(Literal::Real(0.0)), 0);
  EXPECT_LT(Literal::Bytes("z").Compare(Literal::Bytes("\xC3\xA9")), 0);
}

TEST(LiteralForms, TextAndBinaryGoBothWays) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"boolean", "true", "01"},
      {"int", "258", "02010000"},
      {"long", "-2", "FEFFFFFFFFFFFFFF"},
      {"float", "0.1", "CDCCCC3D"},
      {"double", "-Infinity", "000000000000F0FF"},
      {"decimal(5,2)", "-5.00", "FE0C"},
      {"decimal(5,2)", "1.28", "0080"},
      {"decimal(5,2)", "0.00", "00"},
      {"decimal(38,38)", "-0.99999999999999999999999999999999999999",
       "B4C4B357A5793B85F675DDC000000001"},
      {"date", "1969-12-31", "FFFFFFFF"},
      {"date", "+5881580-07-11", "FFFFFF7F"},
      {"date", "-5877641-06-23", "00000080"},
      {"time", "00:00:00.5", "20A1070000000000"},
      {"timestamp", "1969-12-31T23:59:59.999999", "FFFFFFFFFFFFFFFF"},
      {"timestamptz_ns", "1677-09-21T00:12:43.145224192+00:00", "0000000000000080"},
      {"string", "", ""},
      {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "F79C3E09677C4BBDA4793F349CB785E7"},
      {"fixed[2]", "00FF", "00FF"},
  };
  for (const auto& [name, text, hex] : cases) {
    const TypePtr type = PrimitiveFromName(name);
    const Literal value = Value(name, text);
    EXPECT_EQ(LiteralToText(*type, value), text);
    EXPECT_EQ(FormatHex(LiteralToBinary(*type, value)), hex);
    EXPECT_EQ(LiteralFromBinary(*type, ParseHex(hex).value_or("?")), value) << text;
  }
}

TEST(LiteralForms, TextThatATypeCannotHoldIsRefused) {
  const std::vector<std::array<const char*, 2>> cases = {
      {"int", "2147483648"},
      {"int", "1.5"},
      {"long", ""},
      {"decimal(3,1)", "100"},
      {"decimal(3,1)", "0.05"},
      {"decimal(3,1)", "."},
      {"decimal(38,0)", "1e38"},
      {"date", "2023-02-29"},
      {"date", "2023-13-01"},
      {"date", "+5881580-07-12"},
      {"time", "24:00:00"},
      {"time", "00:00:00.0000001"},
      {"timestamp", "2020-01-01T00:00:00+01:00"},
      {"timestamp_ns", "2263-01-01"},
      {"binary", "0"},
      {"binary", "-1"},
      {"fixed[2]", "00"},
      {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785--"}};
  for (const auto& [name, text] : cases) {
    EXPECT_FALSE(LiteralFromText(*PrimitiveFromName(name), text)) << name << " " << text;
  }
  EXPECT_EQ(Value("decimal(25,1)", "2E+20"), Literal::Decimal(2 * PowerOfTen(21)));
  EXPECT_EQ(Value("timestamptz", "1970-01-01 01:30+0130"), Literal::Integer(0));
}

TEST(LiteralForms, BytesFromBeforeAPromotionAreWidened) {
  const std::string minus_one = "\xFF\xFF\xFF\xFF";
  EXPECT_EQ(LiteralFromBinary(*Primitive(TypeId::kLong), minus_one), Literal::Integer(-1));
  EXPECT_EQ(LiteralFromBinary(*Primitive(TypeId::kDouble), "\xCD\xCC\xCC\x3D"),
            Literal::Real(0.1F));
  EXPECT_EQ(LiteralFromBinary(*Primitive(TypeId::kTimestampNs), minus_one),
            Value("timestamp_ns", "1969-12-31"));
  EXPECT_FALSE(LiteralFromBinary(*Primitive(TypeId::kTimestampNs), "\xFF\xFF\xFF\x7F"));
  EXPECT_FALSE(LiteralFromBinary(*Primitive(TypeId::kInt), "abc"));
  EXPECT_FALSE(LiteralFromBinary(*DecimalType(38, 0), std::string(17, 'a')));
  EXPECT_EQ(LiteralFromBinary(*DecimalType(38, 0), std::string(17, '\xFF')), Literal::Decimal(-1));
}

TEST(Transform, HashesAreThoseOfTheSpec) {
  const std::vector<std::tuple<const char*, const char*, int32_t>> cases = {
      {"int", "34", 2017239379},
      {"long", "34", 2017239379},
      {"decimal(9,2)", "14.20", -500754589},
      {"date", "2017-11-16", -653330422},
      {"time", "22:31:08", -662762989},
      {"timestamp", "2017-11-16T22:31:08", -2047944441},
      {"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
      {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
      {"string", "iceberg", 1210000089},
      {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
      {"fixed[4]", "00010203", -188683207},
      {"binary", "00010203", -188683207}};
  for (const auto& [type, text, hash] : cases) {
    EXPECT_EQ(BucketHash(*PrimitiveFromName(type), Value(type, text)), hash) << type;
  }
  EXPECT_EQ(BucketHash(*Primitive(TypeId::kTimestampNs), Literal::Integer(-1)),
            BucketHash(*Primitive(TypeId::kTimestamp), Literal::Integer(-1)));
}

TEST(Transform, Applies) {
  const std::vector<std::array<const char*, 4>> cases = {
      {"year", "timestamp", "1969-12-31T23:30", "-1"},
      {"month", "timestamp_ns", "1969-12-31T23:30", "-1"},
      {"day", "timestamptz", "1969-12-31T23:30", "1969-12-31"},
      {"hour", "timestamp", "1969-12-31T23:30", "-1"},
      {"month", "date", "1971-02-28", "13"},
      {"truncate[10]", "int", "-1", "-10"},
      {"truncate[10]", "long", "-9223372036854775807", "-9223372036854775808"},
      {"truncate[50]", "decimal(9,2)", "-10.65", "-11.00"},
      {"truncate[2]", "string", "é😀x", "é😀"},
      {"truncate[1]", "binary", "C3A9", "C3"},
      {"bucket[100]", "decimal(9,2)", "14.20", "59"},
      {"void", "int", "1", "null"}};
  for (const auto& [spelling, name, text, expected] : cases) {
    const Transform transform = Transform::Parse(spelling);
    const TypePtr type = PrimitiveFromName(name);
    ASSERT_TRUE(transform.AppliesTo(*type)) << spelling;
    EXPECT_EQ(transform.ToString(), spelling);
    EXPECT_EQ(LiteralToText(*transform.ResultType(type), transform.Apply(*type, Value(name, text))),
              expected);
    EXPECT_TRUE(transform.Apply(*type, Literal()).is_null());
  }
  EXPECT_FALSE(Transform::Parse("hour").AppliesTo(*Primitive(TypeId::kDate)));
  EXPECT_FALSE(Transform::Parse("bucket[2]").AppliesTo(*Primitive(TypeId::kDouble)));
  for (const char* unknown : {"zorder", "bucket[0]", "bucket", "truncate[99999999999]"}) {
    EXPECT_EQ(Transform::Parse(unknown).kind, Transform::Kind::kUnknown);
    EXPECT_EQ(Transform::Parse(unknown).ToString(), unknown);
  }
}

TEST(Schema, SelectsNestedFieldsAndCutsTheirDefaults) {
  Field point = Column(2, "p", StructType({Column(3, "x"), Column(4, "y")}));
  point.initial_default = Literal::Items({Literal::Integer(7), Literal::Integer(8)});
  const TypePtr map =
      MapType(Column(6, ""), Column(7, "", StructType({Column(8, "u"), Column(9, "v")})));
  const SchemaPtr schema = Ok(Schema::Make({Column(1, "a"), point, Column(5, "m", map)}));
  EXPECT_EQ(schema->FullName(9), "m.value.v");
  EXPECT_EQ(Describe(schema->Select(std::vector{9, 4, 1})),
            "struct<m: map<int, struct<v: int>>, p: struct<y: int>, a: int>");
  EXPECT_EQ(Describe(schema->Select(std::vector{4, 2, 3})), "struct<p: struct<x: int, y: int>>");
  EXPECT_EQ(Ok(schema->Select(std::vector{4}))[0].initial_default,
            Literal::Items({Literal::Integer(8)}));
  EXPECT_THAT(Failure(schema->Select(std::vector{10})), HasSubstr("no field with id 10"));
  EXPECT_THAT(Failure(Schema::Make({point, Column(4, "z")})), HasSubstr("'p.y' and 'z'"));
}

TEST(MetadataColumns, GiveWayToRealColumnsAndUnifySpecs) {
  const auto field = [](int32_t id, const char* name, const char* transform) {
    return PartitionField{1, id, name, Transform::Parse(transform), Primitive(TypeId::kInt)};
  };
  const SpecsById specs = {
      {0, std::make_shared<PartitionSpec>(PartitionSpec{0, {field(1001, "b", "bucket[2]")}})},
      {1, std::make_shared<PartitionSpec>(
              PartitionSpec{1, {field(1001, "gone", "void"), field(1000, "a", "identity")}})}};
  const SchemaPtr schema =
      Ok(WithMetadataColumns(*Ok(Schema::Make({Column(1000, "_pos")})), specs));
  EXPECT_EQ(schema->Find(kPosColumnId), nullptr);
  EXPECT_EQ(schema->Find(kPartitionColumnId)->type->ToString(), "struct<a: int, b: int>");
  EXPECT_TRUE((PartitionSpec{0, {field(1000, "gone", "void")}}.is_unpartitioned()));
}

}  // namespace
}  // namespace calve::format

#include "format/variant.h"

#include <string>
#include <vector>

#include "format/literal_text.h"
#include "output/variant_json.h"
#include "support/results.h"

namespace calve::output {
namespace {

using test::Failure;
using test::Ok;
using testing::HasSubstr;

std::string Bytes(std::string hex) {
  std::erase(hex, ' ');
  return format::ParseHex(hex).value();
}

// The keys "b" and "a", unsorted.
constexpr const char* kKeys = "01 02 00 01 02 62 61";
// {"a": [1, "x"], "b": null}, with b's value stored first.
constexpr const char* kObject = "02 02 01 00 01 00 0a  00  03 02 00 02 04 0c01 0578";

Result<std::string> ToJson(const std::string& metadata, const std::string& value) {
  TextBuffer out;
  ARROW_RETURN_NOT_OK(VariantJson().Append(metadata, value, out));
  return std::string(out.view());
}

TEST(Variant, EveryTypeIsShownAsJson) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"00", "null"},
      {"04", "true"},
      {"08", "false"},
      {"0c ff", "-1"},
      {"10 0080", "-32768"},
      {"14 ffffff7f", "2147483647"},
      {"18 0000000000000080", "-9223372036854775808"},
      {"1c 000000000000f83f", "1.5"},
      {"1c 000000000000f87f", R"("NaN")"},
      {"20 02 fbffffff", R"("-0.05")"},
      {"24 01 0f00000000000000", R"("1.5")"},
      {"28 00 00000000000000000100000000000000", R"("18446744073709551616")"},
      {"2c ffffffff", R"("1969-12-31")"},
      {"30 0100000000000000", R"("1970-01-01T00:00:00.000001+00:00")"},
      {"34 0100000000000000", R"("1970-01-01T00:00:00.000001")"},
      {"38 cdcccc3d", "0.1"},
      {"3c 02000000 00ff", R"("00ff")"},
      {"40 02000000 611b", R"("a\u001b")"},
      {"44 0100000000000000", R"("00:00:00.000001")"},
      {"48 0100000000000000", R"("1970-01-01T00:00:00.000000001+00:00")"},
      {"4c 0100000000000000", R"("1970-01-01T00:00:00.000000001")"},
      {"50 00112233445566778899aabbccddeeff", R"("00112233-4455-6677-8899-aabbccddeeff")"},
      {"01", R"("")"},
      {"02 00 00", "{}"},
      {"03 00 00", "[]"},
      {kObject, R"({"a":[1,"x"],"b":null})"},
      // Four-byte counts, with two-byte ids and three-byte offsets.
      {"5a 01000000 0100 000000 010000 04", R"({"a":true})"},
      {"1b 01000000 000000 010000 04", "[true]"},
  };
  for (const auto& [value, json] : cases) {
    EXPECT_EQ(Ok(ToJson(Bytes(kKeys), Bytes(value))), json) << value;
  }
}

TEST(Variant, KeysAreFoundSortedOrNot) {
  const std::string unsorted = Bytes(kKeys);
  const std::string sorted = Bytes("51 0300 0000 0100 0200 0400 61 62 c3a9");
  const auto find = [](const std::string& metadata, std::string_view key) {
    return Ok(Ok(format::VariantMetadata::Parse(metadata)).Find(key));
  };
  EXPECT_EQ(find(unsorted, "a"), 1U);
  EXPECT_EQ(find(unsorted, "c"), std::nullopt);
  EXPECT_EQ(find(sorted, "a"), 0U);
  EXPECT_EQ(find(sorted, "é"), 2U);
  EXPECT_EQ(find(sorted, "c"), std::nullopt);
  EXPECT_EQ(find(Bytes("01 00"), "a"), std::nullopt);
}

TEST(Variant, MembersHaveTheirIdsAndExactBytes) {
  const std::string value = Bytes(kObject);
  const auto members = Ok(Ok(format::VariantValue::Parse(value)).Members());
  ASSERT_EQ(members.size(), 2U);
  EXPECT_EQ(members[0].key_id, 1U);
  EXPECT_EQ(members[0].value.bytes(), Bytes("03 02 00 02 04 0c01 0578"));
  EXPECT_EQ(members[1].key_id, 0U);
  EXPECT_EQ(members[1].value.bytes(), Bytes("00"));
}

TEST(Variant, DamageIsRefused) {
  const std::string keys = Bytes(kKeys);
  const std::string object = Bytes(kObject);
  for (size_t size = 0; size < object.size(); ++size) {
    EXPECT_THAT(Failure(ToJson(keys, object.substr(0, size))), HasSubstr("damaged variant"));
  }
  for (size_t size = 0; size < keys.size(); ++size) {
    EXPECT_THAT(Failure(ToJson(keys.substr(0, size), object)), HasSubstr("damaged variant"));
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"02 01 02 00 01 00", "not in its metadata"},
      {"03 01 01 01 00", "outside its parent"},
      {"03 02 00 00 01 00", "overlap"},
      {"40 ffffffff 61", "cut short"},
      {"13 ffffffff 00", "cut short"},
      {"20 27 00000000", "scale"},
      {"54", "type 21 is not supported"},
  };
  for (const auto& [value, problem] : cases) {
    EXPECT_THAT(Failure(ToJson(keys, Bytes(value))), HasSubstr(problem));
  }
  EXPECT_THAT(Failure(ToJson(Bytes("02 00 00"), object)), HasSubstr("version 2"));
}

TEST(Variant, NestingIsLimited) {
  const auto wrap = [](const std::string& inner) {
    return Bytes("07 01 0000") + static_cast<char>(inner.size() % 256) +
           static_cast<char>(inner.size() / 256) + inner;
  };
  std::string value = Bytes("00");
  for (int depth = 0; depth < format::kMaxVariantDepth; ++depth) value = wrap(value);
  EXPECT_EQ(Ok(ToJson(Bytes(kKeys), value)).size(), 4U + 2 * format::kMaxVariantDepth);
  EXPECT_THAT(Failure(ToJson(Bytes(kKeys), wrap(value))), HasSubstr("nested more than"));
}

}  // namespace
}  // namespace calve::output

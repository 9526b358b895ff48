#include "cli/values.h"

#include "support/results.h"

namespace calve::cli {
namespace {

using test::Failure;
using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(CliValues, SizesHaveDecimalAndBinaryUnits) {
  const std::vector<std::pair<std::string, int64_t>> sizes = {{"1", 1},
                                                              {"7B", 7},
                                                              {"2kB", 2000},
                                                              {"2KiB", 2048},
                                                              {"2k", 2048},
                                                              {"3Mi", 3145728},
                                                              {"256 MiB", 268435456},
                                                              {"1.5GB", 1500000000},
                                                              {".5gib", 536870912},
                                                              {"1TiB", 1099511627776}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(Ok(ParseSize(text)), bytes) << text;
  for (const char* text :
       {"", "0", "-1MB", "MB", "1XB", "1MBs", "nan", "inf", "1e3", "9999999TiB"}) {
    EXPECT_THAT(Failure(ParseSize(text)), HasSubstr("is not a size")) << text;
  }
}

TEST(CliValues, IntegersAreDecimalWholeAndInRange) {
  EXPECT_EQ(Ok(ParseInteger("-9223372036854775808")), std::numeric_limits<int64_t>::min());
  EXPECT_EQ(Ok(ParseInteger("010")), 10);
  for (const char* text : {"", "1.0", "0x10", "1 ", "1k"}) {
    EXPECT_THAT(Failure(ParseInteger(text)), HasSubstr("not a whole number")) << text;
  }
  EXPECT_THAT(Failure(ParseInteger("9223372036854775808")), HasSubstr("not between"));
  EXPECT_THAT(Failure(ParseInteger("0", 1, 4)), HasSubstr("not between 1 and 4"));
}

TEST(CliValues, NamesSplitOnlyAtCommasOutsideQuotes) {
  EXPECT_THAT(Ok(ParseNames(R"(a, b.c ,"d,e".f,"g"",h")")),
              ElementsAre("a", "b.c", R"("d,e".f)", R"("g"",h")"));
  EXPECT_THAT(Failure(ParseNames("a,,b")), HasSubstr("empty name"));
  EXPECT_THAT(Failure(ParseNames("\"a,b")), HasSubstr("not closed"));
}

TEST(CliValues, APairSplitsAtItsFirstEqualsSign) {
  EXPECT_THAT(Ok(ParsePair("token=YQ==")), testing::Pair("token", "YQ=="));
  EXPECT_THAT(Failure(ParsePair("=value")), HasSubstr("two parts"));
}

}  // namespace
}  // namespace calve::cli

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "read/parquet/page_header.h"
#include "read/parquet/rle_decoder.h"
#include "support/results.h"

namespace calve::read::parquet_format {
namespace {

using test::Ok;
using testing::ElementsAre;
using Buffer = std::vector<uint8_t>;
using Values = std::vector<uint32_t>;

Values RandomValues(size_t count, int width, std::mt19937& random) {
  Values values(count);
  for (uint32_t& value : values) value = static_cast<uint32_t>(random() >> (32 - width));
  return values;
}

Buffer Pack(const Values& values, int width) {
  Buffer packed((values.size() * width + 7) / 8);
  for (size_t bit = 0; bit < values.size() * width; ++bit) {
    packed[bit / 8] |= (values[bit / width] >> bit % width & 1) << bit % 8;
  }
  return packed;
}

Buffer Varint(uint64_t number) {
  Buffer bytes;
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<uint8_t>(number | 0x80));
  bytes.push_back(static_cast<uint8_t>(number));
  return bytes;
}

Buffer Join(const std::vector<Buffer>& parts) {
  Buffer joined;
  for (const Buffer& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  // No spare room, so that a sanitizer sees a read past the end.
  joined.shrink_to_fit();
  return joined;
}

TEST(Unpack, BothWaysGiveWhatWasPackedAndWriteNoFurther) {
  std::mt19937 random(1);
  for (int width = 1; width <= 32; ++width) {
    for (const size_t groups : {0, 1, 2, 33}) {
      Values expected = RandomValues(8 * groups, width, random);
      const Buffer packed = Join({Pack(expected, width), Buffer(kUnpackOverread, 0xFF)});
      expected.push_back(7);
      for (const auto unpack : {UnpackGroups, UnpackGroupsPortably}) {
        Values out(expected.size(), 7);
        unpack(packed.data(), width, static_cast<int64_t>(groups), out.data());
        EXPECT_EQ(out, expected) << "width " << width;
      }
    }
  }
}

TEST(RleDecoder, ReadsAndSkipsAcrossRunsAtEveryWidth) {
  std::mt19937 random(2);
  for (int width = 0; width <= RleDecoder::kMaxBitWidth; ++width) {
    Values all;
    std::vector<Buffer> runs;
    for (int run = 0; run < 30; ++run) {
      const size_t length = random() % 80;
      const bool is_packed = random() % 2 == 1;
      const Values stored = RandomValues(is_packed ? 8 * length : 1, width, random);
      runs.push_back(Join({Varint(length << 1 | (is_packed ? 1 : 0)), Pack(stored, width)}));
      for (size_t i = 0; i < (is_packed ? 1 : length); ++i) {
        all.insert(all.end(), stored.begin(), stored.end());
      }
    }
    const Buffer bytes = Join(runs);
    RleDecoder decoder(bytes, width);
    for (auto at = all.begin(); at != all.end();) {
      const int64_t count = std::min(static_cast<int64_t>(random() % 150), all.end() - at);
      Values out(count);
      if (random() % 3 == 0) {
        ASSERT_TRUE(decoder.Skip(count));
      } else {
        ASSERT_TRUE(decoder.Read(out.data(), count));
        ASSERT_EQ(out, Values(at, at + count)) << "width " << width;
      }
      at += count;
    }
    EXPECT_FALSE(decoder.Skip(1)) << "width " << width;
    if (width > 8) continue;
    Buffer narrow(all.size());
    ASSERT_TRUE(RleDecoder(bytes, width).Read(narrow.data(), std::ssize(narrow)));
    EXPECT_EQ(Values(narrow.begin(), narrow.end()), all);
  }
}

TEST(RleDecoder, TakesALastGroupWithoutItsPadding) {
  const Buffer bytes = Join({{3}, Pack({1, 2, 3}, 8)});
  Values out(3);
  RleDecoder decoder(bytes, 8);
  ASSERT_TRUE(decoder.Read(out.data(), 3));
  EXPECT_THAT(out, ElementsAre(1, 2, 3));
  EXPECT_FALSE(decoder.Read(out.data(), 1));
}

TEST(RleDecoder, StopsWhereTheBytesEnd) {
  for (const Buffer& bytes : {Buffer{}, Buffer{0x80}, Buffer{4}, Buffer{4, 1}, Buffer{3, 1},
                              Buffer{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 1, 0, 0}}) {
    uint32_t value = 0;
    EXPECT_FALSE(RleDecoder(bytes, 9).Read(&value, 1)) << testing::PrintToString(bytes);
  }
}

TEST(RleDecoder, SkipsRepeatsOnlyWithinOneRunOfThatValue) {
  const Buffer bytes{5 << 1, 1, 3, 0xFF};
  RleDecoder decoder(bytes, 1);
  EXPECT_FALSE(decoder.SkipRepeats(0, 1));
  EXPECT_FALSE(decoder.SkipRepeats(1, 6));
  EXPECT_TRUE(decoder.SkipRepeats(1, 5));
  EXPECT_FALSE(decoder.SkipRepeats(0, 1));
  EXPECT_TRUE(decoder.Skip(8));
  EXPECT_FALSE(decoder.Skip(1));
}

// Thrift's compact protocol, with every field id written out.
Buffer Zigzag(int32_t number) {
  return Varint(static_cast<uint32_t>(number) << 1 ^ static_cast<uint32_t>(number >> 31));
}
Buffer Field(int id, uint8_t type, const Buffer& value = {}) {
  return Join({{type}, Zigzag(id), value});
}
Buffer Int(int id, int32_t value) { return Field(id, 5, Zigzag(value)); }
Buffer Struct(int id, const std::vector<Buffer>& fields) {
  return Field(id, 12, Join({Join(fields), {0}}));
}

// Ten bytes that decompress to twenty. Later fields replace earlier ones.
Buffer Page(int type, const std::vector<Buffer>& fields) {
  return Join({Int(1, type), Int(2, 20), Int(3, 10), Join(fields), {0}, Buffer(10)});
}

TEST(PageHeader, ReadsEachKind) {
  const Buffer first =
      Page(0, {Int(4, -2), Struct(5, {Int(1, 100), Int(2, 8), Int(3, 3), Int(4, 4)})});
  const PageHeader v1 = Ok(ParsePageHeader(first));
  EXPECT_EQ(v1.kind, PageHeader::Kind::kData);
  EXPECT_EQ(v1.crc, 0xFFFFFFFE);
  EXPECT_THAT((std::vector{v1.header_size, v1.compressed_size, v1.uncompressed_size, v1.value_count,
                           v1.encoding, v1.definition_encoding, v1.repetition_encoding}),
              ElementsAre(std::ssize(first) - 10, 10, 20, 100, 8, 3, 4));

  const PageHeader v2 =
      Ok(ParsePageHeader(Page(3, {Struct(8, {Int(1, 9), Int(2, 1), Int(3, 2), Int(4, 5), Int(5, 4),
                                             Int(6, 3), Field(7, 2)})})));
  EXPECT_EQ(v2.kind, PageHeader::Kind::kDataV2);
  EXPECT_THAT((std::vector{v2.value_count, v2.encoding, v2.definition_size, v2.repetition_size}),
              ElementsAre(9, 5, 4, 3));
  EXPECT_FALSE(v2.is_compressed || v2.crc);

  const PageHeader dictionary = Ok(ParsePageHeader(Page(2, {Struct(7, {Int(1, 6), Field(3, 2)})})));
  EXPECT_EQ(dictionary.kind, PageHeader::Kind::kDictionary);
  EXPECT_EQ(dictionary.value_count, 6);
  EXPECT_TRUE(dictionary.is_compressed);
  EXPECT_EQ(Ok(ParsePageHeader(Page(1, {Struct(6, {})}))).kind, PageHeader::Kind::kOther);
}

TEST(PageHeader, PassesOverFieldsOfEveryType) {
  const Buffer unknown =
      Struct(40, {Field(1, 1), Field(2, 3, {9}), Field(3, 6, Varint(UINT64_MAX)),
                  Field(4, 7, Buffer(8, 1)), Field(5, 8, {2, 'a', 'b'}), Field(6, 9, {0x21, 1, 2}),
                  Field(7, 10, Join({{0xF5, 16}, Buffer(16, 2)})), Field(8, 11, {1, 0x5C, 2, 0}),
                  Field(9, 11, {0})});
  const Buffer page = Page(0, {unknown, Struct(5, {unknown, Int(1, 3)})});
  const PageHeader header = Ok(ParsePageHeader(page));
  EXPECT_EQ(header.value_count, 3);
  EXPECT_EQ(header.header_size, std::ssize(page) - 10);
  for (size_t size = 0; size < page.size(); ++size) {
    EXPECT_TRUE(ParsePageHeader(Bytes(page).first(size)).status().IsInvalid()) << size;
  }
}

TEST(PageHeader, RefusesWhatCannotBe) {
  const Buffer data = Struct(5, {Int(1, 1)});
  Buffer deep;
  for (int level = 0; level < 100; ++level) deep = Struct(20, {deep});
  for (const Buffer& page : {
           Page(0, {}),
           Page(2, {data}),
           Page(0, {data, Int(3, -1)}),
           Page(0, {data, Int(2, -1)}),
           Page(0, {data, Int(3, 11)}),
           Page(0, {Struct(5, {Int(1, -1)})}),
           Page(3, {Struct(8, {Int(5, 6), Int(6, 5)})}),
           Page(3, {Struct(8, {Int(5, -1), Int(6, 5)})}),
           Page(3, {Struct(8, {Int(5, INT32_MAX), Int(6, INT32_MAX)})}),
           Page(0, {data, deep}),
           Page(0, {data, Field(20, 8, Varint(UINT64_MAX))}),
           Page(0, {data, Field(20, 9, Join({{0xF1}, Varint(UINT64_MAX)}))}),
           Page(0, {data, Field(20, 14)}),
       }) {
    EXPECT_TRUE(ParsePageHeader(page).status().IsInvalid()) << testing::PrintToString(page);
  }
}

}  // namespace
}  // namespace calve::read::parquet_format

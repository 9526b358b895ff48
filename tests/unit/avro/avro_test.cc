#include <arrow/util/compression.h>
#include <arrow/util/crc32.h>
#include <fmt/format.h>

#include <array>

#include "avro/container.h"
#include "avro/projection.h"
#include "avro/value_reader.h"
#include "format/literal_text.h"
#include "support/avro_writer.h"
#include "support/results.h"

namespace calve::avro {
namespace {

using format::TypeId;
using test::AvroBlock;
using test::AvroBytes;
using test::AvroHeader;
using test::AvroLong;
using test::Failure;
using test::Ok;
using testing::ElementsAre;
using testing::HasSubstr;

Result<std::vector<int64_t>> ReadLongs(std::string_view file) {
  ARROW_ASSIGN_OR_RAISE(const Header header, ReadHeader(file));
  RecordReader records(header, file.substr(header.size));
  std::vector<int64_t> values;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const bool more, records.Next());
    if (!more) return values;
    values.push_back(records.cursor().Long());
  }
}

std::string Compress(Codec codec, const std::string& text) {
  const auto arrow_codec =
      Ok(arrow::util::Codec::Create(codec == Codec::kDeflate  ? arrow::Compression::GZIP
                                    : codec == Codec::kSnappy ? arrow::Compression::SNAPPY
                                                              : arrow::Compression::ZSTD));
  const auto* input = reinterpret_cast<const uint8_t*>(text.data());
  std::string out(arrow_codec->MaxCompressedLen(std::ssize(text), input), '\0');
  out.resize(Ok(arrow_codec->Compress(std::ssize(text), input, std::ssize(out),
                                      reinterpret_cast<uint8_t*>(out.data()))));
  // Raw deflate lies between gzip's header and trailer.
  if (codec == Codec::kDeflate) return out.substr(10, out.size() - 18);
  const uint32_t crc = arrow::internal::crc32(0, text.data(), text.size());
  for (int shift = 24; codec == Codec::kSnappy && shift >= 0; shift -= 8) {
    out += static_cast<char>(crc >> shift);
  }
  return out;
}

TEST(AvroContainer, ReadsBlocksOfAnyLength) {
  const std::string file = AvroHeader(R"("long")") + AvroBlock(0, "") +
                           AvroBlock(2, AvroLong(INT64_MIN) + AvroLong(INT64_MAX)) +
                           AvroBlock(1, AvroLong(-1));
  EXPECT_THAT(Ok(ReadLongs(file)), ElementsAre(INT64_MIN, INT64_MAX, -1));
}

TEST(AvroContainer, FailsOnEveryCutThatIsNotBetweenBlocks) {
  const std::string header = AvroHeader(R"("long")");
  const std::string file = header + AvroBlock(2, AvroLong(1000) + AvroLong(2));
  for (size_t size = 0; size < file.size(); ++size) {
    if (size == header.size()) continue;
    EXPECT_THAT(Failure(ReadLongs(file.substr(0, size))), HasSubstr("truncated")) << size;
  }
}

TEST(AvroContainer, NamesDamage) {
  const std::string header = AvroHeader(R"("long")");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"PAR1 and so on", "not an Avro file"},
      {"AGS1 and so on", "encrypted"},
      {AvroHeader(R"("long")", "lzo"), "codec 'lzo'"},
      {header + AvroLong(1) + AvroBytes("\2") + std::string(16, 'x'), "sync marker"},
      {header + AvroBlock(-1, "\2"), "sync marker"},
      {header + AvroBlock(INT64_MAX, "\2"), "record is damaged"},
      {header + AvroBlock(1, std::string(11, '\x80')), "record is damaged"},
      {header + AvroBlock(1, "\2\2"), "bytes follow"},
      {header + AvroBlock(0, "\2"), "bytes follow"},
  };
  for (const auto& [file, problem] : cases) {
    EXPECT_THAT(Failure(ReadLongs(file)), HasSubstr(problem));
  }
}

TEST(AvroCodec, GrowsToItsLimitAndNoFurther) {
  const std::string text(300'000, 'a');
  for (const Codec codec : {Codec::kDeflate, Codec::kSnappy, Codec::kZstandard}) {
    const std::string block = Compress(codec, text);
    const auto decompressor = Decompressor::Make(codec, text.size());
    EXPECT_TRUE(Ok(decompressor->Decompress(block)) == text);
    EXPECT_EQ(Ok(decompressor->Decompress(Compress(codec, "short"))), "short");
    EXPECT_THAT(Failure(Decompressor::Make(codec, text.size() - 1)->Decompress(block)),
                HasSubstr("more than 299999 bytes"));
  }
}

TEST(AvroCodec, TellsACutBlockFromALackOfRoom) {
  const std::string text(20'000, 'a');
  // The last two are the text as Python's bz2 and lzma compress it.
  const std::vector<std::pair<Codec, std::string>> blocks = {
      {Codec::kDeflate, Compress(Codec::kDeflate, text)},
      {Codec::kSnappy, Compress(Codec::kSnappy, text)},
      {Codec::kZstandard, Compress(Codec::kZstandard, text)},
      {Codec::kBzip2,
       format::ParseHex(
           "425a6839314159265359a266bb3e0000270100a0100008200030cc09aa69a15b50578bb9229c2848"
           "51335d9f00")
           .value()},
      {Codec::kXz,
       format::ParseHex(
           "fd377a585a000004e6d6b4460200210116000000742fe5a3e04e1f003a5d0030effbbffea3b15ee5"
           "f83fb2aa2655f868704170150f8dfd1e4c1b8a42b719f4691871ae66238a8a4d2fa30dd97fa6e38c"
           "231153dc7d00b20000000000013f01f6bfbe95e6000156a09c0100008a94f19fb1c467fb02000000"
           "0004595a")
           .value()}};
  for (const auto& [codec, block] : blocks) {
    const auto decompressor = Decompressor::Make(codec, 1 << 20);
    EXPECT_TRUE(Ok(decompressor->Decompress(block)) == text);
    for (size_t size = 1; size < block.size(); ++size) {
      EXPECT_THAT(Failure(decompressor->Decompress(block.substr(0, size))), HasSubstr("damaged"))
          << static_cast<int>(codec) << " cut at " << size;
    }
  }
}

TEST(AvroCodec, FailsOnDamage) {
  for (const std::string_view name : {"deflate", "snappy", "zstandard", "bzip2", "xz"}) {
    EXPECT_THAT(Failure(Decompressor::Make(Ok(ParseCodec(name)))->Decompress("\xFF is no block")),
                HasSubstr(std::string(name) + " data is damaged"));
  }
  std::string wrong_crc = Compress(Codec::kSnappy, "text");
  wrong_crc.back() ^= 1;
  EXPECT_THAT(Failure(Decompressor::Make(Codec::kSnappy)->Decompress(wrong_crc)),
              HasSubstr("damaged"));
}

TEST(AvroSchema, RefusesWhatHasNoBound) {
  std::string deep = R"("int")";
  for (int i = 0; i < 300; ++i) deep = fmt::format(R"({{"type":"array","items":{}}})", deep);
  EXPECT_THAT(Failure(ParseSchema(deep)), HasSubstr("nested more than"));

  // Each type holds the one before it, `copies` times.
  const auto chain = [](int length, int copies) {
    std::string fields = R"({"type":{"type":"fixed","name":"t0","size":1}})";
    for (int i = 1; i <= length; ++i) {
      const std::string use = fmt::format(R"({{"type":"t{}"}})", i - 1);
      fields += fmt::format(R"(,{{"type":{{"type":"record","name":"t{}","fields":[{}{}]}}}})", i,
                            use, copies == 2 ? "," + use : "");
    }
    return ParseSchema(R"({"type":"record","name":"r","namespace":"n","fields":[)" + fields + "]}");
  };
  EXPECT_EQ(Ok(chain(3, 2))->children.back().node->skip.at(0).count, 8);
  EXPECT_THAT(Failure(chain(60, 2)), HasSubstr("reused too often"));
  EXPECT_THAT(Failure(chain(300, 1)), HasSubstr("nested more than"));
  EXPECT_THAT(Failure(ParseSchema(R"({"type":"record","name":"r","fields":[{"type":"r"}]})")),
              HasSubstr("recursive"));
}

TEST(AvroSkip, StopsExactlyAfterTheValueAndFailsOnLess) {
  std::string longs;
  for (int i = 0; i < 40; ++i) longs += AvroLong(int64_t{1} << i);
  const std::string end = AvroLong(0);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("boolean")", "\1"},
      {R"("double")", "12345678"},
      {R"(["null","string"])", AvroLong(1) + AvroBytes("abc")},
      {R"({"type":"enum","name":"e","symbols":["a","b"]})", AvroLong(1)},
      {R"({"type":"array","items":"long"})", AvroLong(40) + longs + end},
      {R"({"type":"array","items":"float"})",
       AvroLong(-1) + AvroLong(4) + "1234" + AvroLong(1) + "1234" + end},
      {R"({"type":"array","items":"null"})", AvroLong(INT64_MAX) + end},
      {R"({"type":"map","values":"int"})", AvroLong(1) + AvroBytes("k") + AvroLong(300) + end},
      {R"({"type":"array","items":{"type":"record","name":"r","fields":[
           {"type":"int"},{"type":"bytes"}]}})",
       AvroLong(2) + AvroLong(1) + AvroBytes("a") + AvroLong(2) + AvroBytes("") + end},
  };
  for (const auto& [schema, value] : cases) {
    const NodePtr node = Ok(ParseSchema(schema));
    const std::string followed = value + std::string(20, '\2');
    Cursor cursor(followed);
    Skip(node->skip, cursor);
    EXPECT_EQ(cursor.remaining(), 20) << schema;
    Cursor cut(std::string_view(value).substr(0, value.size() - 1));
    Skip(node->skip, cut);
    EXPECT_TRUE(cut.failed()) << schema;
  }
}

TEST(AvroSkip, EndsLongsAndPairsOfAnyWidthInTheRightPlace) {
  std::string longs;
  std::string pairs;
  for (int64_t count = 1; count < 80; ++count) {
    longs += AvroLong(int64_t{1} << (count * 5 % 63));
    pairs += AvroLong(count) + AvroBytes(std::string(count * 7 % 90, '\x81'));
    for (const auto& [bytes, skip] :
         {std::pair(longs, &Cursor::SkipLongs), std::pair(pairs, &Cursor::SkipKeyedBytes)}) {
      for (const int64_t after : {0, 1, 9}) {
        const std::string padded = bytes + std::string(after, '\0');
        Cursor cursor(padded);
        (cursor.*skip)(count);
        EXPECT_FALSE(cursor.failed());
        EXPECT_EQ(cursor.remaining(), after);
      }
      Cursor cut(std::string_view(bytes).substr(0, bytes.size() - 1));
      (cut.*skip)(count);
      EXPECT_TRUE(cut.failed());
    }
  }
}

TEST(AvroProjection, PrefersIdsToNames) {
  constexpr auto kWanted =
      std::to_array<Wanted>({{1, "a"}, {2, "b", Wanted::Shape::kBytes}, {3, "c"}});
  const NodePtr record = Ok(ParseSchema(R"({"type":"record","name":"r","fields":[
      {"name":"a","type":"long","field-id":9}, {"name":"b","type":["string","null"]},
      {"name":"z","type":"int","field-id":1}, {"name":"y","type":"double"}]})"));
  const std::string bytes = AvroLong(5) + AvroLong(0) + AvroBytes("b") + AvroLong(7) + "12345678";
  Cursor cursor(bytes);
  std::array<Slot, 3> slots;
  Ok(Projection::Compile(*record, kWanted)).Read(cursor, slots);
  EXPECT_EQ(slots[0].OptionalInteger(), 7);
  EXPECT_EQ(slots[1].OptionalBytes(), "b");
  EXPECT_FALSE(slots[2]);
  EXPECT_TRUE(cursor.remaining() == 0 && !cursor.failed());

  const Wanted missing{4, "d", Wanted::Shape::kInteger, true};
  EXPECT_THAT(Failure(Projection::Compile(*record, {&missing, 1})),
              HasSubstr("lacks the field 'd'"));
  const Wanted mistyped{4, "y"};
  EXPECT_THAT(Failure(Projection::Compile(*record, {&mistyped, 1})), HasSubstr("Avro double"));
}

TEST(AvroValue, IsPromotedOrRefused) {
  const auto read = [](std::string_view schema, const format::TypePtr& type,
                       const std::string& bytes) -> std::string {
    const NodePtr node = Ok(ParseSchema(schema));
    const std::optional<ValueReader> reader = ValueReader::Make(*node, *type);
    if (!reader) return "mismatch";
    Cursor cursor(bytes);
    const format::Literal value = reader->ReadLiteral(cursor);
    return cursor.failed() ? "damaged" : format::LiteralToText(*type, value);
  };
  const auto timestamp = format::Primitive(TypeId::kTimestamp);
  const std::string_view date = R"({"type":"int","logicalType":"date"})";
  EXPECT_EQ(read(date, timestamp, AvroLong(-1)), "1969-12-31T00:00:00");
  EXPECT_EQ(read(date, format::Primitive(TypeId::kTimestampNs), AvroLong(1 << 20)), "damaged");
  EXPECT_EQ(read(R"({"type":"long","logicalType":"timestamp-millis"})", timestamp, AvroLong(1500)),
            "1970-01-01T00:00:01.5");
  EXPECT_EQ(read(R"({"type":"long","logicalType":"timestamp-nanos"})", timestamp, AvroLong(-1)),
            "1969-12-31T23:59:59.999999");
  EXPECT_EQ(read(R"("long")", format::Primitive(TypeId::kInt), AvroLong(1LL << 31)), "damaged");
  EXPECT_EQ(read(R"("double")", format::Primitive(TypeId::kFloat), "12345678"), "mismatch");

  const std::string_view decimal = R"({"type":"bytes","logicalType":"decimal","scale":2})";
  EXPECT_EQ(read(decimal, format::DecimalType(9, 2), AvroBytes("\xFE\x0C")), "-5.00");
  EXPECT_EQ(read(decimal, format::DecimalType(38, 2), AvroBytes(std::string(20, '\xFF'))), "-0.01");
  EXPECT_EQ(read(decimal, format::DecimalType(38, 2), AvroBytes(std::string(17, '\1'))), "damaged");
  EXPECT_EQ(read(decimal, format::DecimalType(9, 3), AvroBytes("\1")), "mismatch");

  const std::string uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7";
  EXPECT_EQ(read(R"("string")", format::Primitive(TypeId::kUuid), AvroBytes(uuid)), uuid);
  EXPECT_EQ(read(R"("string")", format::Primitive(TypeId::kUuid), AvroBytes("f7")), "damaged");
}

}  // namespace
}  // namespace calve::avro

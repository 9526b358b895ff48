#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <cstring>

#include "read/parquet/footer.h"
#include "support/results.h"

namespace calve::read::parquet_format {
namespace {

using test::Ok;
using Codec = arrow::Compression;

// Three row groups, of which the last has only nulls in its second column.
std::shared_ptr<arrow::Buffer> WriteFile(parquet::WriterProperties::Builder& properties,
                                         const std::string& first_column = "n") {
  arrow::Int64Builder numbers;
  arrow::StringBuilder words;
  for (int row = 0; row < 250; ++row) {
    Ok(numbers.Append(row * int64_t{-7'000'000'000}));
    Ok(row >= 200 || row % 9 == 0 ? words.AppendNull() : words.Append(std::to_string(row % 40)));
  }
  const auto table =
      arrow::Table::Make(arrow::schema({{first_column, arrow::int64()}, {"word", arrow::utf8()}}),
                         {Ok(numbers.Finish()), Ok(words.Finish())});
  const auto sink = Ok(arrow::io::BufferOutputStream::Create());
  Ok(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink, 100,
                                properties.build()));
  return Ok(sink->Finish());
}

std::shared_ptr<arrow::Buffer> FooterOf(const std::shared_ptr<arrow::Buffer>& file) {
  int32_t length = 0;
  std::memcpy(&length, file->data() + file->size() - 8, sizeof(length));
  return arrow::SliceBuffer(file, file->size() - 8 - length, length);
}

io::ByteRange RangeOf(const std::optional<parquet::IndexLocation>& location) {
  return location ? io::ByteRange{location->offset, location->length} : io::ByteRange{0, 0};
}

void ExpectSame(const ChunkFacts& ours, const parquet::ColumnChunkMetaData& theirs) {
  EXPECT_EQ(ours.codec, theirs.compression());
  EXPECT_EQ(ours.bytes.offset, theirs.has_dictionary_page() ? theirs.dictionary_page_offset()
                                                            : theirs.data_page_offset());
  EXPECT_EQ(ours.bytes.length, theirs.total_compressed_size());
  EXPECT_EQ(ours.value_count, theirs.num_values());
  EXPECT_EQ(ours.unpacked_size, theirs.total_uncompressed_size());
  EXPECT_EQ(ours.column_index, RangeOf(theirs.GetColumnIndexLocation()));
  EXPECT_EQ(ours.offset_index, RangeOf(theirs.GetOffsetIndexLocation()));
}

void ExpectSame(const ValueStatistics& ours, const parquet::ColumnChunkMetaData& theirs) {
  const auto expected = theirs.is_stats_set() ? theirs.encoded_statistics()
                                              : std::make_shared<parquet::EncodedStatistics>();
  const auto maybe = [](bool has, auto value) { return has ? std::optional(value) : std::nullopt; };
  EXPECT_EQ(ours.null_count, maybe(expected->has_null_count, expected->null_count));
  EXPECT_EQ(ours.min, maybe(expected->has_min, expected->min()));
  EXPECT_EQ(ours.max, maybe(expected->has_max, expected->max()));
}

void ExpectLibparquetsView(parquet::WriterProperties::Builder& properties) {
  const auto file = WriteFile(properties);
  const Footer ours = Ok(Footer::Parse(FooterOf(file), 0));
  const auto theirs = parquet::ReadMetaData(std::make_shared<arrow::io::BufferReader>(file));
  EXPECT_EQ(ours.row_count(), theirs->num_rows());
  EXPECT_EQ(ours.stated_row_count(), theirs->num_rows());
  ASSERT_EQ(ours.groups().size(), 3U);
  for (int i = 0; i < 3; ++i) {
    const GroupFacts& group = ours.groups()[i];
    const auto expected = theirs->RowGroup(i);
    EXPECT_EQ(group.row_count, expected->num_rows());
    EXPECT_EQ(group.compressed_size, expected->total_compressed_size());
    for (const int leaf : {0, 1}) {
      ExpectSame(group.chunks[leaf], *expected->ColumnChunk(leaf));
      ExpectSame(ours.StatisticsOf(group, leaf), *expected->ColumnChunk(leaf));
    }
  }
}

TEST(ParquetFooter, SaysWhatLibparquetDoes) {
  using Builder = parquet::WriterProperties::Builder;
  for (const auto codec : {Codec::UNCOMPRESSED, Codec::SNAPPY, Codec::GZIP, Codec::BROTLI,
                           Codec::ZSTD, Codec::LZ4, Codec::LZ4_HADOOP}) {
    ExpectLibparquetsView(*Builder().compression(codec)->enable_write_page_index());
  }
  ExpectLibparquetsView(*Builder().disable_dictionary()->disable_write_page_index());
  ExpectLibparquetsView(*Builder().disable_statistics());
  ExpectLibparquetsView(*Builder().created_by("parquet-mr version 1.7.0 (build 32c4664)"));
}

TEST(ParquetFooter, SharesASchemaOnlyWithFilesThatHaveIt) {
  parquet::WriterProperties::Builder properties;
  const auto parse = [&](const std::string& name) {
    return Ok(Footer::Parse(FooterOf(WriteFile(properties, name)), 0));
  };
  const Footer first = parse("a");
  EXPECT_EQ(&parse("a").schema(), &first.schema());
  for (const char* name : {"b", "a", "c", "d", "b", "e", "f", "g", "a", "f"}) {
    EXPECT_EQ(parse(name).schema().root().children[0].name, name);
  }
  EXPECT_EQ(first.schema().root().children[0].name, "a");
}

TEST(ParquetFooter, RefusesEveryShortenedCopy) {
  parquet::WriterProperties::Builder properties;
  const auto whole = FooterOf(WriteFile(properties));
  for (int64_t length = 0; length < whole->size(); ++length) {
    EXPECT_THAT(test::Failure(Footer::Parse(Ok(whole->CopySlice(0, length)), 0)),
                testing::HasSubstr("the file is damaged"));
  }
}

}  // namespace
}  // namespace calve::read::parquet_format

#include <arrow/buffer.h>

#include "read/avro/block_walker.h"
#include "read/file_readers.h"
#include "support/avro_writer.h"
#include "support/results.h"

// Types are tested through the program, on files that fastavro wrote. These tests are about ranges.
namespace calve::read {
namespace {

using test::AvroBlock;
using test::AvroBytes;
using test::AvroLong;
using test::Failure;
using test::Ok;
using testing::HasSubstr;

constexpr std::string_view kSchema = R"({"type": "record", "name": "r", "fields": [
  {"name": "pad", "type": "bytes", "field-id": 2}, {"name": "n", "type": "long", "field-id": 1}]})";

// A file in which each row holds its own position.
class AvroRanges : public testing::Test {
 protected:
  void AddBlock(int64_t count, size_t padding = 0) {
    std::string data;
    for (int64_t i = 0; i < count; ++i)
      data += AvroBytes(std::string(padding, 'x')) + AvroLong(rows++);
    file += AvroBlock(count, data);
    recorded_size = std::ssize(file);
  }

  template <typename Ask>
  Status Serve(stream::FileBytes& bytes, const Ask& ask) {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<stream::Wait> wait, ask());
      if (!wait) return Status::OK();
      for (const io::ByteRange& range : wait->ranges) {
        requests.push_back(range.length);
        bytes.Add({{arrow::Buffer::FromString(file.substr(range.offset, range.length)),
                    range.offset, std::ssize(file)}});
      }
    }
  }

  Status ReadRun(RowGroupReader& run, stream::FileBytes bytes, bool with_positions) {
    while (true) {
      ARROW_RETURN_NOT_OK(Serve(bytes, [&] { return run.Load(bytes, {}); }));
      ARROW_ASSIGN_OR_RAISE(const RowSpan window, run.NextWindow({.rows = 7, .bytes = 1 << 20}));
      if (window.count == 0) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, run.Read(0, Selection::All(window.count)));
      const auto* values = array->GetValues<int64_t>(1);
      EXPECT_TRUE(window.count <= 7 && (!with_positions || values[0] == window.first));
      seen.insert(seen.end(), values, values + window.count);
    }
  }

  Status ReadRange(int64_t start, int64_t length, bool with_positions) {
    const format::TypePtr type = format::Primitive(format::TypeId::kLong);
    const task::ScanContext context;
    const format::ContentFile described{.record_count = rows, .file_size = recorded_size};
    const task::ScanTask task{std::make_shared<task::ScanContext>(context),
                              std::make_shared<format::ContentFile>(described),
                              {},
                              start,
                              length,
                              expr::True()};
    stream::FileBytes bytes("f", recorded_size, {});
    const auto reader = MakeAvroReader();
    ARROW_RETURN_NOT_OK(Serve(bytes, [&] { return reader->Open(bytes); }));
    const FileProjection projection{
        {{1, "n", type, true, reader->schema().Child("n")}}, {}, with_positions};
    ARROW_ASSIGN_OR_RAISE(const auto runs, reader->RowGroups(task, projection));
    run_count = runs.size();
    for (const auto& run : runs) ARROW_RETURN_NOT_OK(ReadRun(*run, bytes, with_positions));
    return Status::OK();
  }

  void ExpectEveryRowOnce(int64_t split_size) {
    for (const bool with_positions : {true, false}) {
      seen.clear();
      for (int64_t start = 0; start < recorded_size; start += split_size) {
        Ok(ReadRange(start, std::min(split_size, recorded_size - start), with_positions));
      }
      ASSERT_EQ(std::ssize(seen), rows) << split_size;
      for (int64_t i = 0; i < rows; ++i) ASSERT_EQ(seen[i], i) << split_size;
    }
  }

  std::string file = test::AvroHeader(kSchema);
  int64_t recorded_size = 0;
  int64_t rows = 0;
  std::vector<int64_t> seen;
  std::vector<int64_t> requests;
  size_t run_count = 0;
};

TEST_F(AvroRanges, AnyTilingGivesEachRowOnceAtItsPosition) {
  for (const int64_t count : {3, 0, 20, 1, 1, 0}) AddBlock(count);
  for (const int64_t split_size : {1, 5, 16, 17, 100, 10'000}) ExpectEveryRowOnce(split_size);
}

TEST_F(AvroRanges, ABlockBelongsWhereTheMarkerBeforeItStarts) {
  AddBlock(1);
  const int64_t marker = recorded_size - avro::kSyncSize;
  AddBlock(1);
  Ok(ReadRange(marker, 1, false));
  EXPECT_EQ(seen, std::vector<int64_t>{1});
}

TEST_F(AvroRanges, ASmallFileTakesOneRequest) {
  AddBlock(100, 1000);
  Ok(ReadRange(0, recorded_size, false));
  EXPECT_EQ(requests, std::vector{recorded_size});
}

TEST_F(AvroRanges, ALargeFileIsFetchedInRuns) {
  for (int i = 0; i < 200; ++i) AddBlock(5, 10'000);
  ExpectEveryRowOnce(recorded_size);
  EXPECT_EQ(run_count, 3);
  EXPECT_LT(std::ranges::max(requests), kAvroRunSize + kAvroRunSize / 8);

  AddBlock(1, 2 * kAvroRunSize + 1'000'000);
  AddBlock(1);
  ExpectEveryRowOnce(7'000'000);
}

TEST_F(AvroRanges, AWrongRecordedSizeLosesNothing) {
  for (int i = 0; i < 5; ++i) AddBlock(2);
  for (const int64_t error : {-60, -299, 1000}) {
    recorded_size = std::max<int64_t>(std::ssize(file) + error, 1);
    ExpectEveryRowOnce(50);
  }
}

TEST_F(AvroRanges, EveryCutIsAnError) {
  AddBlock(2);
  AddBlock(2);
  while (file.size() > 1) {
    file.pop_back();
    EXPECT_THAT(Failure(ReadRange(0, recorded_size, false)), HasSubstr("truncated")) << file.size();
  }
}

TEST_F(AvroRanges, ADamagedMarkerIsAnErrorInSomeSplit) {
  AddBlock(2);
  const int64_t middle = recorded_size - avro::kSyncSize;
  AddBlock(2);
  file[middle] ^= 1;
  EXPECT_THAT(Failure(ReadRange(0, middle, false)), HasSubstr("sync marker"));
}

}  // namespace
}  // namespace calve::read

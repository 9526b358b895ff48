#include <arrow/table.h>
#include <libdeflate.h>

#include <algorithm>

#include "format/metadata_columns.h"
#include "harness.h"
#include "read/deletes/position_set.h"
#include "scan/worker.h"
#include "support/results.h"
#include "targets.h"

// The input is a deletion vector's blob, and also the bitmap inside a well-framed one.
namespace calve::fuzz {
namespace {

constexpr int64_t kWindowRows = 300;

std::string BigEndian(uint32_t word) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
  return bytes;
}

std::string Framed(std::string_view bitmap) {
  const std::string body = "\xD1\xD3\x39\x64" + std::string(bitmap);
  return BigEndian(body.size()) + body + BigEndian(libdeflate_crc32(0, body.data(), body.size()));
}

int64_t CheckedRemovals(const read::PositionSet& set, int64_t first_row) {
  std::vector<uint8_t> keep(kWindowRows, 1);
  const int64_t removed = set.Apply(first_row, keep);
  Require(removed == std::ranges::count(keep, 0), "removed rows are counted");
  Require(removed <= set.size(), "a set removes only what it holds");
  Require(set.Overlaps({first_row, kWindowRows}) == (removed > 0), "Overlaps agrees with Apply");
  Require(set.Covers({first_row, kWindowRows}) == (removed == kWindowRows),
          "Covers agrees with Apply");
  return removed;
}

Result<int64_t> RowsLeftBy(const std::string& blob, int64_t cardinality) {
  const std::string data = BlankFile(kWindowRows);
  auto context = std::make_shared<task::ScanContext>();
  context->schema = test::Ok(format::Schema::Make({}));
  context->specs[0] = std::make_shared<format::PartitionSpec>();
  context->readable_schema =
      test::Ok(format::WithMetadataColumns(*context->schema, context->specs));
  context->projection = {format::kPosColumnId};
  const auto file =
      std::make_shared<format::ContentFile>(format::ContentFile{.path = "data",
                                                                .format = format::FileFormat::kAvro,
                                                                .record_count = kWindowRows,
                                                                .file_size = std::ssize(data)});
  const auto vector = std::make_shared<format::ContentFile>(
      format::ContentFile{.content = format::Content::kPositionDeletes,
                          .path = "vector",
                          .format = format::FileFormat::kPuffin,
                          .record_count = cardinality,
                          .file_size = std::ssize(blob),
                          .referenced_data_file = "data",
                          .content_offset = 0,
                          .content_size = std::ssize(blob)});
  task::ScanTask task{context, file, {}, 0, file->file_size, expr::True()};
  task.deletes.push_back(vector);
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        scan::ReadShards(ExecutionOver({{"data", data}, {"vector", blob}}),
                                         {.context = context, .groups = {{task}}}, nullptr, {}));
  ARROW_ASSIGN_OR_RAISE(const auto rows, reader->ToTable());
  return rows->num_rows();
}

}  // namespace

Status Vector(std::string_view input) {
  std::ignore = read::PositionSet::FromDeletionVector(input);
  const std::string blob = Framed(input);
  ARROW_ASSIGN_OR_RAISE(const auto set, read::PositionSet::FromDeletionVector(blob));
  // Across the borders of containers and of 32-bit bitmaps, and at the last row there can be.
  for (const int64_t end : {int64_t{1} << 16, int64_t{1} << 32, INT64_MAX - kWindowRows}) {
    CheckedRemovals(set, end - kWindowRows / 2);
  }
  Require(test::Ok(RowsLeftBy(blob, set.size())) == kWindowRows - CheckedRemovals(set, 0),
          "a scan drops the rows of its vector");
  return Status::OK();
}

}  // namespace calve::fuzz

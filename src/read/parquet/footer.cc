#include "read/parquet/footer.h"

#include <arrow/util/config.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <string>

#include "read/parquet/thrift_limits.h"

namespace calve::read::parquet_format {
namespace {

// Enough for the data files and the delete files of a table whose schema has changed.
constexpr size_t kShapesKept = 4;
// Roughly how much larger a schema is once parsed.
constexpr int64_t kParsedSchemaFactor = 24;

// Field ids in parquet.thrift.
enum FooterField : uint8_t {
  kVersion = 1,
  kSchema = 2,
  kRowCount = 3,
  kRowGroups = 4,
  kWriter = 6,
  kColumnOrders = 7,
  kEncryption = 8,
};
enum StatisticsField : uint8_t { kOldMax = 1, kOldMin, kNullCount, kMax = 5, kMin };

std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// In the long form, whose id does not depend on the field before.
void AppendField(std::string& out, int64_t id, ThriftReader::Type type, Bytes encoded) {
  out += static_cast<char>(type);
  out += static_cast<char>(2 * id);
  out += AsText(encoded);
}

std::string StartOfEmptyFooter() {
  constexpr std::array<uint8_t, 1> kZero{};
  constexpr std::array<uint8_t, 1> kNoStructs{ThriftReader::kStruct};
  std::string start;
  AppendField(start, kVersion, ThriftReader::kI32, kZero);
  AppendField(start, kRowCount, ThriftReader::kI64, kZero);
  AppendField(start, kRowGroups, ThriftReader::kList, kNoStructs);
  return start;
}

// Where libparquet has a limit of its own, it is lower than a table's schema may need.
void AllowDeepSchemas(auto& properties) {
  if constexpr (requires { properties.set_schema_depth_limit(0); }) {
    properties.set_schema_depth_limit(2 * FileSchema::kMaxDepth);
  }
}

std::shared_ptr<parquet::FileMetaData> ParseWithLibrary(const std::string& footer) {
  parquet::ReaderProperties properties = PropertiesToParse(std::ssize(footer));
  AllowDeepSchemas(properties);
#if ARROW_VERSION_MAJOR >= 26
  return parquet::FileMetaData::Make(footer.data(), std::ssize(footer), properties);
#else
  auto length = static_cast<uint32_t>(footer.size());
  return parquet::FileMetaData::Make(footer.data(), &length, properties);
#endif
}

Status CheckGroups(const std::vector<GroupFacts>& groups, int64_t row_count, size_t leaves) {
  for (const GroupFacts& group : groups) {
    if (group.chunks.size() < leaves) {
      return Status::Invalid("a row group has fewer columns than the schema: the file is damaged");
    }
    row_count = group.row_count < 0 || row_count < 0 ? -1 : row_count - group.row_count;
  }
  if (row_count == 0) return Status::OK();
  return Status::Invalid("its row counts disagree with each other: the file is damaged");
}

}  // namespace

// What the files of one writer and schema share: their footer, as if they had no rows.
struct Footer::Shape {
  static Result<std::shared_ptr<const Shape>> Find(std::string encoded) {
    thread_local std::array<std::shared_ptr<const Shape>, kShapesKept> latest;
    auto found = std::ranges::find_if(
        latest, [&](const auto& shape) { return shape && shape->encoded == encoded; });
    if (found == latest.end()) {
      auto parsed = ParseWithLibrary(encoded);
      ARROW_ASSIGN_OR_RAISE(FileSchema schema, FileSchema::Make(*parsed->schema()));
      *--found =
          std::make_shared<Shape>(Shape{std::move(encoded), std::move(parsed), std::move(schema)});
    }
    std::rotate(latest.begin(), found, found + 1);
    return latest.front();
  }

  std::string encoded;
  std::shared_ptr<parquet::FileMetaData> parsed;
  FileSchema schema;
};

Result<Footer> Footer::Parse(std::shared_ptr<arrow::Buffer> stored) {
  Footer footer;
  ThriftReader reader(Bytes(stored->data(), stored->size()));
  footer.stored_ = std::move(stored);
  std::string shape = StartOfEmptyFooter();
  std::optional<int64_t> row_count;
  bool has_groups = false;
  bool is_whole = true;
  bool is_encrypted = false;
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    if (id == kSchema || id == kWriter || id == kColumnOrders) {
      AppendField(shape, id, type, reader.Encoded(type));
    } else if (id == kRowCount && type == ThriftReader::kI64) {
      row_count = reader.Int64();
    } else if (id == kRowGroups && type == ThriftReader::kList) {
      has_groups = true;
      reader.List([&](ThriftReader::Type) {
        std::optional<GroupFacts> group = ReadGroupFacts(reader);
        is_whole = is_whole && group;
        if (group && group->row_count != 0) footer.groups_.push_back(std::move(*group));
      });
    } else {
      is_encrypted |= id == kEncryption && type == ThriftReader::kStruct;
      return false;
    }
    return true;
  });
  if (reader.ok() && is_encrypted) {
    return Status::NotImplemented("encrypted Parquet files are not supported");
  }
  if (!reader.ok() || !is_whole || !has_groups || !row_count) {
    return Status::Invalid("it cannot be decoded: the file is damaged");
  }
  shape += static_cast<char>(ThriftReader::kStop);
  ARROW_ASSIGN_OR_RAISE(footer.shape_, Guarded([&] { return Shape::Find(std::move(shape)); }));
  footer.row_count_ = *row_count;
  const int leaves = footer.shape_->parsed->num_columns();
  ARROW_RETURN_NOT_OK(CheckGroups(footer.groups_, *row_count, leaves));
  return footer;
}

const FileSchema& Footer::schema() const { return shape_->schema; }

ChunkStatistics Footer::StatisticsOf(const GroupFacts& group, int leaf) const {
  const parquet::ColumnDescriptor& descriptor = schema().leaf(leaf);
  const parquet::SortOrder::type sort_order = descriptor.sort_order();
  const parquet::ColumnOrder::type declared = descriptor.column_order().get_order();
  const bool has_limits = declared == parquet::ColumnOrder::TYPE_DEFINED_ORDER &&
                          sort_order != parquet::SortOrder::UNKNOWN;
  // Before files declared an order, writers compared every type as signed.
  const bool has_old_limits =
      declared == parquet::ColumnOrder::UNDEFINED && sort_order == parquet::SortOrder::SIGNED;

  ChunkStatistics statistics;
  ThriftReader reader(group.chunks[leaf].statistics);
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    const bool is_limit = type == ThriftReader::kBinary && (has_limits || has_old_limits);
    if (id == kNullCount && type == ThriftReader::kI64) {
      statistics.null_count = reader.Int64();
    } else if (is_limit && id == (has_limits ? kMin : kOldMin)) {
      statistics.min = AsText(reader.Binary());
    } else if (is_limit && id == (has_limits ? kMax : kOldMax)) {
      statistics.max = AsText(reader.Binary());
    } else {
      return false;
    }
    return true;
  });
  parquet::EncodedStatistics limits;
  if (statistics.min) limits.set_min(std::string(*statistics.min));
  if (statistics.max) limits.set_max(std::string(*statistics.max));
  const bool is_correct = shape_->parsed->writer_version().HasCorrectStatistics(
      descriptor.physical_type(), limits, sort_order);
  return is_correct ? statistics : ChunkStatistics();
}

int64_t Footer::bytes_held() const {
  size_t bytes = kParsedSchemaFactor * shape_->encoded.size();
  for (const GroupFacts& group : groups_) bytes += group.chunks.capacity() * sizeof(ChunkFacts);
  return static_cast<int64_t>(bytes);
}

}  // namespace calve::read::parquet_format

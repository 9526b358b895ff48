#include "read/parquet/footer.h"

#include <arrow/io/memory.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <string>

#include "encryption/file_key.h"
#include "read/parquet/library_call.h"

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
enum StatisticsField : uint8_t { kOldMax = 1, kOldMin, kNullCount, kMax = 5, kMin, kNanCount = 9 };
enum OrderField : uint8_t { kUndeclared, kOrderOfType, kTotalOrderOfFloats, kUnknownOrder };

// In the long form, whose id does not depend on the field before.
void AppendField(std::string& out, int64_t id, ThriftReader::Type type, Bytes encoded) {
  out += static_cast<char>(type);
  out += static_cast<char>(2 * id);
  out.append(encoded.begin(), encoded.end());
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

// Arrow 27 has a limit that is lower than a table's schema may need, and Arrow 23 none.
void AllowDeepSchemas(auto& properties) {
  if constexpr (requires { properties.set_schema_depth_limit(0); }) {
    properties.set_schema_depth_limit(2 * FileSchema::kMaxDepth);
  }
}

std::shared_ptr<parquet::FileMetaData> ParseWithLibrary(std::string footer) {
  parquet::ReaderProperties properties = PropertiesToParse(std::ssize(footer));
  AllowDeepSchemas(properties);
  const auto length = static_cast<uint32_t>(footer.size());
  footer.append(reinterpret_cast<const char*>(&length), sizeof(length)).append("PAR1");
  return parquet::ParquetFileReader::Open(arrow::io::BufferReader::FromString(std::move(footer)),
                                          properties)
      ->metadata();
}

Status UnreadableSchema() {
  return Status::Invalid("its schema cannot be decoded: the file is damaged, or nested too deeply");
}

// One for each leaf. libparquet does not tell the total order of floats from an unknown one.
std::vector<OrderField> ReadOrders(Bytes encoded, int leaves) {
  std::vector<OrderField> orders;
  ThriftReader reader(encoded);
  reader.List([&](ThriftReader::Type) {
    OrderField& order = orders.emplace_back(kUnknownOrder);
    reader.Struct([&](int64_t id, ThriftReader::Type) {
      if (id == kOrderOfType || id == kTotalOrderOfFloats) order = static_cast<OrderField>(id);
      return false;
    });
  });
  orders.resize(leaves, kUndeclared);
  return orders;
}

Result<int64_t> SumRows(const std::vector<GroupFacts>& groups, size_t leaves) {
  int64_t rows = 0;
  for (const GroupFacts& group : groups) {
    if (group.chunks.size() < leaves) {
      return Status::Invalid("a row group has fewer columns than the schema: the file is damaged");
    }
    if (group.row_count < 0 || __builtin_add_overflow(rows, group.row_count, &rows)) {
      return Status::Invalid("a row group claims ", group.row_count, " rows: the file is damaged");
    }
  }
  return rows;
}

// parquet-mr before 1.2.9 left the dictionary's header out of a chunk's size, and nothing between
// one chunk and the next. `end` is where the last one ends.
void AddDictionaryHeaders(std::vector<GroupFacts>& groups, int64_t end) {
  constexpr int64_t kLongestHeader = 100;
  for (GroupFacts& group : std::views::reverse(groups)) {
    for (ChunkFacts& chunk : std::views::reverse(group.chunks)) {
      if (chunk.bytes.offset < 0) return;
      const int64_t room = std::exchange(end, chunk.bytes.offset) - chunk.bytes.offset;
      if (chunk.offset_index.length == 0 && room > chunk.bytes.length &&
          room <= std::min(chunk.bytes.length, INT64_MAX / 2) + kLongestHeader) {
        chunk.bytes.length = room;
      }
    }
  }
}

}  // namespace

// What the files of one writer and schema share: their footer, as if they had no rows.
struct Footer::Shape {
  static Result<std::shared_ptr<const Shape>> Find(std::string encoded, Bytes orders) {
    thread_local std::array<std::shared_ptr<const Shape>, kShapesKept> latest;
    auto found = std::ranges::find_if(
        latest, [&](const auto& shape) { return shape && shape->encoded == encoded; });
    if (found == latest.end()) {
      auto parsed = ParseWithLibrary(encoded);
      ARROW_ASSIGN_OR_RAISE(FileSchema schema, FileSchema::Make(*parsed->schema()));
      *--found = std::make_shared<Shape>(Shape{std::move(encoded), parsed, std::move(schema),
                                               ReadOrders(orders, parsed->num_columns())});
    }
    std::rotate(latest.begin(), found, found + 1);
    return latest.front();
  }

  std::string encoded;
  std::shared_ptr<parquet::FileMetaData> parsed;
  FileSchema schema;
  std::vector<OrderField> orders;
};

Result<Footer> Footer::Parse(std::shared_ptr<arrow::Buffer> stored, int64_t offset, bool has_key) {
  Footer footer;
  ThriftReader reader(Bytes(stored->data(), stored->size()));
  footer.stored_ = std::move(stored);
  std::string shape = StartOfEmptyFooter();
  Bytes orders;
  std::optional<int64_t> row_count;
  bool has_groups = false;
  bool is_whole = true;
  bool is_encrypted = false;
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    if (id == kSchema || id == kWriter || id == kColumnOrders) {
      const Bytes encoded = reader.Encoded(type);
      AppendField(shape, id, type, encoded);
      if (id == kColumnOrders && type == ThriftReader::kList) orders = encoded;
    } else if (id == kRowCount && type == ThriftReader::kI64) {
      row_count = reader.Int64();
    } else if (id == kRowGroups && type == ThriftReader::kList) {
      has_groups = true;
      int32_t ordinal = 0;
      reader.List([&](ThriftReader::Type) {
        std::optional<GroupFacts> group = ReadGroupFacts(reader);
        if (group) group->ordinal = ordinal++;
        is_whole = is_whole && group;
        if (group && group->row_count != 0) footer.groups_.push_back(std::move(*group));
      });
    } else {
      is_encrypted |= id == kEncryption && type == ThriftReader::kStruct;
      return false;
    }
    return true;
  });
  if (reader.ok() && is_encrypted && !has_key) return encryption::HasNoKey();
  if (!reader.ok() || !is_whole || !has_groups || !row_count) {
    return Status::Invalid("it cannot be decoded: the file is damaged");
  }
  shape += static_cast<char>(ThriftReader::kStop);
  ARROW_ASSIGN_OR_RAISE(footer.shape_, WithLibparquet(UnreadableSchema, [&] {
                          return Shape::Find(std::move(shape), orders);
                        }));
  const parquet::FileMetaData& parsed = *footer.shape_->parsed;
  ARROW_ASSIGN_OR_RAISE(footer.row_count_, SumRows(footer.groups_, parsed.num_columns()));
  footer.stated_row_count_ = *row_count;
  if (parsed.writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())) {
    AddDictionaryHeaders(footer.groups_, offset);
  }
  return footer;
}

const FileSchema& Footer::schema() const { return shape_->schema; }

bool Footer::HasKnownOrder(int leaf) const {
  const parquet::ColumnDescriptor& descriptor = schema().leaf(leaf);
  if (shape_->orders[leaf] == kTotalOrderOfFloats) {
    return descriptor.physical_type() == parquet::Type::FLOAT ||
           descriptor.physical_type() == parquet::Type::DOUBLE ||
           descriptor.logical_type()->is_float16();
  }
  return shape_->orders[leaf] == kOrderOfType &&
         descriptor.sort_order() != parquet::SortOrder::UNKNOWN;
}

ValueStatistics Footer::StatisticsOf(const GroupFacts& group, int leaf) const {
  const parquet::ColumnDescriptor& descriptor = schema().leaf(leaf);
  const parquet::SortOrder::type sort_order = descriptor.sort_order();
  const bool has_limits = HasKnownOrder(leaf);
  // Before files declared an order, writers compared every type as signed.
  const bool has_old_limits =
      shape_->orders[leaf] == kUndeclared && sort_order == parquet::SortOrder::SIGNED;

  ValueStatistics statistics;
  ThriftReader reader(group.chunks[leaf].statistics);
  reader.Struct([&](int64_t id, ThriftReader::Type type) {
    const bool is_limit = type == ThriftReader::kBinary && (has_limits || has_old_limits);
    if ((id == kNullCount || id == kNanCount) && type == ThriftReader::kI64) {
      (id == kNullCount ? statistics.null_count : statistics.nan_count) = reader.Int64();
    } else if (is_limit && id == (has_limits ? kMin : kOldMin)) {
      statistics.min = reader.Text();
    } else if (is_limit && id == (has_limits ? kMax : kOldMax)) {
      statistics.max = reader.Text();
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
  return is_correct ? statistics : ValueStatistics();
}

int64_t Footer::bytes_held() const {
  size_t bytes = kParsedSchemaFactor * shape_->encoded.size();
  for (const GroupFacts& group : groups_) bytes += group.chunks.capacity() * sizeof(ChunkFacts);
  return static_cast<int64_t>(bytes);
}

parquet::ReaderProperties PropertiesToParse(int64_t size) {
  parquet::ReaderProperties properties;
  // Thrift takes zero for no limit.
  const auto within = [&](int32_t limit) {
    return static_cast<int32_t>(std::clamp<int64_t>(size, 1, limit));
  };
  properties.set_thrift_container_size_limit(within(properties.thrift_container_size_limit()));
  properties.set_thrift_string_size_limit(within(properties.thrift_string_size_limit()));
  return properties;
}

}  // namespace calve::read::parquet_format

#include "read/parquet/parquet_file.h"

#include <arrow/util/config.h>
#include <parquet/metadata.h>

#include <cstring>

#include "read/parquet/group_index.h"
#include "read/parquet/row_group.h"
#include "read/parquet/thrift_limits.h"

namespace calve::read {
namespace parquet_format {
namespace {

// The footer's length and the magic bytes.
constexpr int64_t kTrailerSize = 8;
constexpr int64_t kMagicSize = 4;
// Roughly how much larger a footer is once parsed.
constexpr int64_t kParsedFooterFactor = 8;

// Where the row group's midpoint lies, as Java reckons it.
int64_t Midpoint(const parquet::RowGroupMetaData& group) {
  if (group.num_columns() == 0) return 0;
  const auto bounded = [](int64_t number) { return std::clamp<int64_t>(number, 0, INT64_MAX / 4); };
  int64_t size = bounded(group.total_compressed_size());
  if (size == 0) {
    for (int i = 0; i < group.num_columns(); ++i) {
      size = bounded(size + bounded(group.ColumnChunk(i)->total_compressed_size()));
    }
  }
  return bounded(ChunkRange(*group.ColumnChunk(0)).offset) + size / 2;
}

// Where libparquet has a limit of its own, it is lower than a table's schema may need.
void AllowDeepSchemas(auto& properties) {
  if constexpr (requires { properties.set_schema_depth_limit(0); }) {
    properties.set_schema_depth_limit(2 * FileSchema::kMaxDepth);
  }
}

class ParquetFile final : public FileReader {
 public:
  explicit ParquetFile(const stream::Execution& execution) : footer_memory_(execution.memory, 0) {
    layout_.recorder = execution.recorder;
    layout_.most_bytes_in_place = execution.memory->limit() / 2 / execution.resources->threads;
    layout_.memory = execution.memory;
  }

  Result<std::optional<stream::Wait>> Open(stream::FileBytes& bytes) override {
    if (auto tail = bytes.WantTail()) return tail;
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange footer, FindFooter(bytes));
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want({footer}));
    if (wait) return wait;
    ARROW_ASSIGN_OR_RAISE(const auto stored, bytes.Get(footer));
    ARROW_RETURN_NOT_OK(Within("the Parquet footer", Guarded([&] { return Parse(*stored); })));
    footer_memory_.Resize(kParsedFooterFactor * footer.length);
    return std::nullopt;
  }

  const FileColumn& schema() const override { return layout_.schema.root(); }
  std::optional<int64_t> row_count() const override { return layout_.footer->num_rows(); }

  Result<std::vector<std::unique_ptr<RowGroupReader>>> RowGroups(
      const task::ScanTask& task, const FileProjection& projection) override {
    ARROW_RETURN_NOT_OK(PlanColumns(projection));
    const parquet::FileMetaData& footer = *layout_.footer;
    std::vector<std::unique_ptr<RowGroupReader>> groups;
    int64_t first_row = 0;
    for (int i = 0; i < footer.num_row_groups(); ++i) {
      const auto group = footer.RowGroup(i);
      const int64_t rows = group->num_rows();
      if (rows < 0 || rows > footer.num_rows() - first_row) return RowsDisagree();
      if (rows > 0 && (task.is_whole_file() || task.Owns(Midpoint(*group)))) {
        groups.push_back(MakeRowGroupReader(layout_, i, first_row));
      }
      first_row += rows;
    }
    if (first_row != footer.num_rows()) return RowsDisagree();
    return groups;
  }

 private:
  static Status RowsDisagree() {
    return Status::Invalid("the footer's row counts disagree with each other: the file is damaged");
  }

  static Result<io::ByteRange> FindFooter(const stream::FileBytes& bytes) {
    const int64_t end = bytes.size() - kTrailerSize;
    if (end < kMagicSize) {
      return Status::Invalid("at ", bytes.size(), " bytes the file is too short to be Parquet");
    }
    ARROW_ASSIGN_OR_RAISE(const auto trailer, bytes.Get({end, kTrailerSize}));
    const std::string_view magic = std::string_view(*trailer).substr(kTrailerSize - kMagicSize);
    if (magic == "PARE") return Status::NotImplemented("encrypted Parquet files are not supported");
    uint32_t length = 0;
    std::memcpy(&length, trailer->data(), sizeof(length));
    if (magic != "PAR1" || length > end - kMagicSize) {
      return Status::Invalid(
          "the file does not end as Parquet does: it is truncated, damaged or "
          "of another format");
    }
    return io::ByteRange{end - length, length};
  }

  Status Parse(const arrow::Buffer& stored) {
    parquet::ReaderProperties properties = PropertiesToParse(stored.size());
    AllowDeepSchemas(properties);
#if ARROW_VERSION_MAJOR >= 26
    layout_.footer = parquet::FileMetaData::Make(stored.data(), stored.size(), properties);
#else
    auto length = static_cast<uint32_t>(stored.size());
    layout_.footer = parquet::FileMetaData::Make(stored.data(), &length, properties);
#endif
    if (layout_.footer->is_encryption_algorithm_set()) {
      return Status::NotImplemented("encrypted Parquet files are not supported");
    }
    if (layout_.footer->num_rows() < 0) return RowsDisagree();
    ARROW_ASSIGN_OR_RAISE(layout_.schema, FileSchema::Make(*layout_.footer->schema()));
    return Status::OK();
  }

  Status PlanColumns(const FileProjection& projection) {
    for (const ColumnPlan& plan : projection.columns) {
      ARROW_ASSIGN_OR_RAISE(ColumnLayout column, ColumnLayout::Make(layout_.schema, plan));
      layout_.columns.push_back(std::move(column));
    }
    for (const auto& [id, plan] : projection.tested) {
      if (plan->source->shape != FileColumn::Shape::kLeaf) continue;
      const int index = layout_.schema.levels(*plan->source).first_leaf;
      if (const auto conversion = FindConversion(layout_.schema.leaf(index), *plan->type)) {
        layout_.tested.emplace(id, TestedLeaf{index, plan->type, *conversion});
      }
    }
    return Status::OK();
  }

  FileLayout layout_;
  runtime::Reservation footer_memory_;
};

}  // namespace
}  // namespace parquet_format

std::unique_ptr<FileReader> MakeParquetReader(const stream::Execution& execution) {
  return std::make_unique<parquet_format::ParquetFile>(execution);
}

}  // namespace calve::read

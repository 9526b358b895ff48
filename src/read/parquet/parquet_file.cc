#include <algorithm>

#include "base/bytes.h"
#include "read/file_readers.h"
#include "read/footer_bytes.h"
#include "read/parquet/group_index.h"
#include "read/parquet/row_group.h"
#include "read/parquet/shredded_variant.h"

namespace calve::read {
namespace parquet_format {
namespace {

// The footer's length and the magic bytes.
constexpr int64_t kTrailerSize = 8;
constexpr int64_t kMagicSize = 4;

// Where the row group's midpoint lies, as Java reckons it.
int64_t Midpoint(const GroupFacts& group) {
  if (group.chunks.empty()) return 0;
  const auto bounded = [](int64_t number) { return std::clamp<int64_t>(number, 0, INT64_MAX / 4); };
  int64_t size = bounded(group.compressed_size);
  if (size == 0) {
    for (const ChunkFacts& chunk : group.chunks) size = bounded(size + bounded(chunk.bytes.length));
  }
  return bounded(group.chunks.front().bytes.offset) + size / 2;
}

class ParquetFile final : public FileReader {
 public:
  explicit ParquetFile(const stream::Execution& execution) : footer_memory_(execution.memory, 0) {
    layout_.recorder = execution.recorder;
    layout_.store = execution.store;
    layout_.cache_scope = execution.cache_scope;
    layout_.threads = execution.resources->threads;
    layout_.memory = execution.memory;
  }

  Status UseKey(const encryption::FileKey& key, stream::FileBytes& /*bytes*/,
                const stream::Execution& /*execution*/) override {
    key_ = key;
    return Status::OK();
  }

  Result<std::optional<stream::Wait>> Open(stream::FileBytes& bytes) override {
    if (auto tail = WantFooter(bytes)) return tail;
    ARROW_ASSIGN_OR_RAISE(const io::ByteRange footer, FindFooter(bytes));
    ARROW_ASSIGN_OR_RAISE(auto wait, bytes.Want({footer}));
    if (wait) return wait;
    ARROW_ASSIGN_OR_RAISE(auto stored, bytes.Get(footer));
    int64_t decrypted_size = 0;
    if (key_) {
      ARROW_ASSIGN_OR_RAISE(OpenedFooter opened, OpenFooter(*key_, stored, is_footer_encrypted_));
      layout_.cipher = std::move(opened.cipher);
      stored = std::move(opened.plain);
      decrypted_size = stored->size();
    }
    Result<Footer> parsed = Footer::Parse(std::move(stored), footer.offset, key_.has_value());
    ARROW_RETURN_NOT_OK(Within("the Parquet footer", parsed.status()));
    layout_.footer = std::move(*parsed);
    footer_memory_.Resize(layout_.footer.bytes_held() + decrypted_size);
    return std::nullopt;
  }

  const FileColumn& schema() const override { return layout_.footer.schema().root(); }
  std::optional<int64_t> row_count() const override { return layout_.footer.row_count(); }
  std::optional<int64_t> stated_row_count() const override {
    return layout_.footer.stated_row_count();
  }
  expr::Bounds BoundsOf(const ColumnPlan& field) const override {
    const std::optional<TestedLeaf> leaf = AsTested(field);
    return leaf ? BoundsOfFile(layout_.footer, *leaf) : expr::Bounds();
  }
  format::TypePtr ShreddedType(const FileColumn& leaf) const override {
    return TypeOfShreddedLeaf(layout_.footer.schema(), leaf);
  }

  Result<std::vector<std::unique_ptr<RowGroupReader>>> RowGroups(
      const task::ScanTask& task, const FileProjection& projection) override {
    ARROW_RETURN_NOT_OK(PlanColumns(projection));
    std::vector<std::unique_ptr<RowGroupReader>> groups;
    int64_t first_row = 0;
    for (const GroupFacts& group : layout_.footer.groups()) {
      if (task.is_whole_file() || task.Owns(Midpoint(group))) {
        groups.push_back(MakeRowGroupReader(layout_, group, first_row));
      }
      first_row += group.row_count;
    }
    return groups;
  }

 private:
  Result<io::ByteRange> FindFooter(const stream::FileBytes& bytes) {
    const int64_t end = bytes.size() - kTrailerSize;
    if (end < kMagicSize) {
      return Status::Invalid("at ", bytes.size(), " bytes the file is too short to be Parquet");
    }
    ARROW_ASSIGN_OR_RAISE(const auto trailer, bytes.Get({end, kTrailerSize}));
    const std::string_view magic = std::string_view(*trailer).substr(kTrailerSize - kMagicSize);
    is_footer_encrypted_ = magic == "PARE";
    if (is_footer_encrypted_ && !key_) return encryption::HasNoKey();
    const auto length = LoadAs<uint32_t>(trailer->data());
    if ((magic != "PAR1" && !is_footer_encrypted_) || length > end - kMagicSize) {
      return Status::Invalid(
          "the file does not end as Parquet does: it is truncated, damaged or "
          "of another format");
    }
    return io::ByteRange{end - length, length};
  }

  std::optional<TestedLeaf> AsTested(const ColumnPlan& field) const {
    if (field.source->shape != FileColumn::Shape::kLeaf) return std::nullopt;
    const FileSchema& schema = layout_.footer.schema();
    const int index = schema.levels(*field.source).first_leaf;
    const auto conversion = FindConversion(schema.leaf(index), *field.type);
    return conversion ? std::optional(TestedLeaf{index, field.type, *conversion}) : std::nullopt;
  }

  Status PlanColumns(const FileProjection& projection) {
    const FileSchema& schema = layout_.footer.schema();
    for (const ColumnPlan& plan : projection.columns) {
      ARROW_ASSIGN_OR_RAISE(ColumnLayout column, ColumnLayout::Make(schema, plan));
      layout_.columns.push_back(std::move(column));
    }
    for (const auto& [id, plan] : projection.tested) {
      if (std::optional<TestedLeaf> leaf = AsTested(*plan)) layout_.tested.emplace(id, *leaf);
    }
    return Status::OK();
  }

  std::optional<encryption::FileKey> key_;
  bool is_footer_encrypted_ = false;
  FileLayout layout_;
  runtime::Reservation footer_memory_;
};

}  // namespace
}  // namespace parquet_format

std::unique_ptr<FileReader> MakeParquetReader(const stream::Execution& execution) {
  return std::make_unique<parquet_format::ParquetFile>(execution);
}

}  // namespace calve::read

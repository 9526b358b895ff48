#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/status.h"
#include "output/encoder.h"
#include "output/parquet_footer.h"
#include "output/parquet_schema.h"
#include "output/repeats.h"
#include "runtime/recycling_pool.h"

// libparquet writes one row group at a time. So each is written as a file of its own, in memory,
// and its pages are then appended to the real file.
namespace calve::output {
namespace {

constexpr std::string_view kMagic = "PAR1";
// zstd's own default, which other writers use. Arrow's is 1.
constexpr int kZstdLevel = 3;
// Past the end of any real file, so that no position takes more bytes than this one.
constexpr int64_t kFarthest = int64_t{1} << 47U;
// What the footer's counts of rows and groups, and an ordinal, can grow by.
constexpr int64_t kCountBytes = 16;

struct GroupPiece final : Piece {
  std::shared_ptr<arrow::Buffer> pages;
  GroupTail tail;
};

int64_t EndOfPages(const parquet::FileMetaData& file) {
  const auto group = file.RowGroup(0);
  int64_t end = 0;
  for (int column = 0; column < group->num_columns(); ++column) {
    const auto chunk = group->ColumnChunk(column);
    const int64_t start =
        chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : chunk->data_page_offset();
    end = std::max(end, start + chunk->total_compressed_size());
  }
  return end;
}

class ParquetAssembler final : public Assembler {
 public:
  ParquetAssembler(StreamPtr stream, std::string_view empty_file)
      : stream_(std::move(stream)), empty_file_(empty_file) {}

  Status Append(const Piece& piece) override {
    const auto& group = static_cast<const GroupPiece&>(piece);
    groups_.push_back({group.tail, page_bytes_});
    held_bytes_ += static_cast<int64_t>(sizeof(Placed) + group.tail.page_indexes.size() +
                                        group.tail.group.size());
    page_bytes_ += group.pages->size();
    return stream_->Write(group.pages);
  }

  Status Finish() override {
    FooterBuilder footer(std::ssize(kMagic) + page_bytes_);
    for (const Placed& group : groups_) ARROW_RETURN_NOT_OK(footer.Add(group.tail, group.shift));
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, std::move(footer).Finish(empty_file_));
    return stream_->Write(bytes);
  }

  int64_t held_bytes() const override { return held_bytes_; }

 private:
  struct Placed {
    GroupTail tail;
    int64_t shift;
  };

  StreamPtr stream_;
  std::string_view empty_file_;
  std::vector<Placed> groups_;
  int64_t page_bytes_ = 0;
  int64_t held_bytes_ = 0;
};

class ParquetEncoder final : public Encoder {
 public:
  Status Prepare(const Target& target) {
    schema_ = target.schema;
    codec_ = target.encoding.codec;
    const auto properties = Properties({});
    for (const auto& column : schema_->fields()) {
      const arrow::Schema alone({column});
      if (Guarded([&] { return ParquetSchema(alone, *properties); }).ok()) continue;
      return Status::NotImplemented("Parquet cannot hold the column ", column->name(), ", of type ",
                                    column->type()->ToString(),
                                    "; cast it, leave it out, or choose another format");
    }
    ARROW_ASSIGN_OR_RAISE(root_, ParquetSchema(*schema_, *properties));
    // Arrow's readers restore the exact types from this.
    ARROW_ASSIGN_OR_RAISE(const auto stored, arrow::ipc::SerializeSchema(*schema_));
    auto metadata = arrow::key_value_metadata({"ARROW:schema"},
                                              {arrow::util::base64_encode(stored->ToString())});
    ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create());
    parquet::ParquetFileWriter::Open(out, root_, properties, std::move(metadata))->Close();
    return out->Finish().Value(&empty_file_);
  }

  Result<PiecePtr> Encode(Rows rows) const override {
    arrow::RecordBatchVector batches;
    for (const RowRange& range : rows) batches.push_back(range.Slice());
    ARROW_ASSIGN_OR_RAISE(const auto table, arrow::Table::FromRecordBatches(schema_, batches));
    ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(4096, pool_));
    // libparquet gives up on a dictionary only at 1 MiB, which is most of a column chunk.
    const std::vector<int> plain = ColumnsWithFewRepeats(rows).ValueOr(std::vector<int>());
    std::unique_ptr<parquet::arrow::FileWriter> writer;
    ARROW_RETURN_NOT_OK(parquet::arrow::FileWriter::Make(
        pool_, parquet::ParquetFileWriter::Open(out, root_, Properties(plain)), schema_,
        parquet::default_arrow_writer_properties(), &writer));
    ARROW_RETURN_NOT_OK(writer->WriteTable(*table, table->num_rows()));
    ARROW_RETURN_NOT_OK(writer->Close());
    ARROW_ASSIGN_OR_RAISE(const auto file, out->Finish());

    const int64_t end = EndOfPages(*writer->metadata());
    auto piece = std::make_unique<GroupPiece>();
    piece->pages = arrow::SliceBuffer(file, std::ssize(kMagic), end - std::ssize(kMagic));
    ARROW_ASSIGN_OR_RAISE(piece->tail, GroupTail::Make(std::string_view(*file).substr(end), end));
    FooterBuilder longest(kFarthest);
    ARROW_RETURN_NOT_OK(longest.Add(piece->tail, kFarthest));
    piece->rows = table->num_rows();
    piece->file_bytes = piece->pages->size() + longest.size() + kCountBytes;
    piece->memory_bytes = file->capacity() + longest.size();
    return piece;
  }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    ARROW_RETURN_NOT_OK(stream->Write(kMagic));
    return std::make_unique<ParquetAssembler>(stream, std::string_view(*empty_file_));
  }

 private:
  std::shared_ptr<parquet::WriterProperties> Properties(
      const std::vector<int>& plain_columns) const {
    parquet::WriterProperties::Builder builder;
    builder.memory_pool(pool_)
        ->compression(codec_)
        ->max_row_group_length(std::numeric_limits<int64_t>::max())
        ->enable_store_decimal_as_integer()
        ->enable_page_checksum();
    if (codec_ == arrow::Compression::ZSTD) builder.compression_level(kZstdLevel);
    for (const int column : plain_columns)
      builder.disable_dictionary(schema_->field(column)->name());
    return builder.build();
  }

  arrow::MemoryPool* pool_ = runtime::RecyclingPool();
  std::shared_ptr<arrow::Schema> schema_;
  arrow::Compression::type codec_ = arrow::Compression::UNCOMPRESSED;
  std::shared_ptr<parquet::schema::GroupNode> root_;
  std::shared_ptr<arrow::Buffer> empty_file_;
};

}  // namespace

MadeEncoder MakeParquetEncoder(const Target& target) {
  if (target.schema->num_fields() == 0) {
    return Status::Invalid("Parquet cannot hold rows that have no columns");
  }
  auto encoder = std::make_unique<ParquetEncoder>();
  ARROW_RETURN_NOT_OK(encoder->Prepare(target));
  return encoder;
}

}  // namespace calve::output

#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include "output/parquet_schema.h"
#include "output/writers.h"

namespace calve::output {
namespace {

// A row group is held, encoded, until it ends; it ends once this much Arrow data has gone in.
constexpr int64_t kRowGroupBytes = int64_t{64} << 20U;

class ParquetWriter final : public BatchWriter {
 public:
  explicit ParquetWriter(std::unique_ptr<parquet::arrow::FileWriter> writer)
      : writer_(std::move(writer)) {}

  Status Write(const arrow::RecordBatch& batch) override {
    if (batch.num_rows() == 0) return Status::OK();
    if (group_bytes_ >= kRowGroupBytes) {
      ARROW_RETURN_NOT_OK(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    // The exact size, which counts only its part of a sliced buffer, is not known for every type.
    const auto exact = arrow::util::ReferencedBufferSize(batch);
    group_bytes_ += exact.ok() ? *exact : arrow::util::TotalBufferSize(batch);
    return writer_->WriteRecordBatch(batch);
  }

  Status Finish() override { return writer_->Close(); }

 private:
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

}  // namespace

MadeWriter MakeParquetWriter(const Target& target, arrow::Compression::type codec) {
  if (target.schema->num_fields() == 0) {
    return Status::Invalid("Parquet cannot hold rows that have no columns");
  }
  auto properties = parquet::WriterProperties::Builder()
                        .compression(codec)
                        ->enable_store_decimal_as_integer()
                        ->enable_page_checksum()
                        ->build();
  const auto arrow_properties = parquet::default_arrow_writer_properties();
  ARROW_ASSIGN_OR_RAISE(auto root, ParquetSchema(*target.schema, *properties, *arrow_properties));
  // Arrow's readers restore the exact types from this.
  ARROW_ASSIGN_OR_RAISE(const auto stored, arrow::ipc::SerializeSchema(*target.schema));
  auto metadata =
      arrow::key_value_metadata({"ARROW:schema"}, {arrow::util::base64_encode(stored->ToString())});
  auto file = parquet::ParquetFileWriter::Open(target.stream, std::move(root),
                                               std::move(properties), std::move(metadata));
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  ARROW_RETURN_NOT_OK(parquet::arrow::FileWriter::Make(
      arrow::default_memory_pool(), std::move(file), target.schema, arrow_properties, &writer));
  return std::make_unique<ParquetWriter>(std::move(writer));
}

}  // namespace calve::output

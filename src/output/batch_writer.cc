#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>

#include "calve/output.h"
#include "output/writers.h"

namespace calve {
namespace output {
namespace {

// Arrow and Parquet write many small pieces: lengths, padding, page headers.
constexpr size_t kSmallWrite = size_t{32} << 10U;

class FileStream final : public arrow::io::OutputStream {
 public:
  explicit FileStream(OutputFile& file) : file_(&file) {}

  Status Write(const void* data, int64_t size) override {
    if (file_ == nullptr) return Status::OK();
    const std::string_view bytes(static_cast<const char*>(data), size);
    position_ += size;
    if (pending_.size() + bytes.size() >= kSmallWrite) ARROW_RETURN_NOT_OK(Flush());
    if (bytes.size() >= kSmallWrite) return file_->Write(bytes);
    pending_.append(bytes);
    return Status::OK();
  }

  Status Flush() override {
    if (file_ != nullptr) ARROW_RETURN_NOT_OK(file_->Write(pending_));
    pending_.clear();
    return Status::OK();
  }

  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Flush(); }
  bool closed() const override { return false; }

  // Drops every later write.
  void Detach() { file_ = nullptr; }

 private:
  OutputFile* file_;
  std::string pending_;
  int64_t position_ = 0;
};

// Joins a format's writer, a compressor and the file.
class FileWriter final : public BatchWriter {
 public:
  FileWriter(OutputFile& file, std::shared_ptr<arrow::Schema> schema)
      : file_(std::make_shared<FileStream>(file)),
        target_{file_, std::move(schema), file.terminal_width()} {}

  // Arrow's writers finish their work when destroyed, which would pass a part off as the whole.
  ~FileWriter() override { file_->Detach(); }

  Status Start(const Encoding& encoding, bool guard_formulas, bool arrow_as_file) {
    if (encoding.is_text() && encoding.codec != arrow::Compression::UNCOMPRESSED) {
      ARROW_ASSIGN_OR_RAISE(codec_, arrow::util::Codec::Create(encoding.codec, Level(encoding)));
      ARROW_ASSIGN_OR_RAISE(target_.stream,
                            arrow::io::CompressedOutputStream::Make(codec_.get(), file_));
    }
    switch (encoding.format) {
      case OutputFormat::kTable:
        return MakeTableWriter(target_).Value(&format_);
      case OutputFormat::kCsv:
        return MakeCsvWriter(target_, guard_formulas).Value(&format_);
      case OutputFormat::kJsonLines:
        return MakeJsonLinesWriter(target_).Value(&format_);
      case OutputFormat::kArrow:
        return MakeIpcWriter(target_, arrow_as_file, encoding.codec).Value(&format_);
      case OutputFormat::kParquet:
        return MakeParquetWriter(target_, encoding.codec).Value(&format_);
      case OutputFormat::kNull:
        break;
    }
    return Status::OK();
  }

  Status Write(const arrow::RecordBatch& batch) override {
    if (format_ == nullptr) return Status::OK();
    if (!batch.schema()->Equals(*target_.schema)) {
      return Status::Invalid("a batch's schema is not the one that the output was made for");
    }
    ARROW_RETURN_NOT_OK(Guarded([&] { return format_->Write(batch); }));
    return file_->Flush();
  }

  Status Finish() override {
    if (format_ != nullptr) ARROW_RETURN_NOT_OK(Guarded([&] { return format_->Finish(); }));
    return target_.stream->Close();
  }

 private:
  // Arrow's defaults for these two, 9 and 8, favour size far over speed.
  static int Level(const Encoding& encoding) {
    if (encoding.codec == arrow::Compression::GZIP) return 6;
    if (encoding.codec == arrow::Compression::BROTLI) return 4;
    return arrow::util::kUseDefaultCompressionLevel;
  }

  std::shared_ptr<FileStream> file_;
  std::unique_ptr<arrow::util::Codec> codec_;
  Target target_;
  std::unique_ptr<BatchWriter> format_;
};

}  // namespace
}  // namespace output

Result<std::unique_ptr<BatchWriter>> BatchWriter::Make(OutputFile& file,
                                                       const std::shared_ptr<arrow::Schema>& schema,
                                                       const OutputOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const output::Encoding encoding,
                        output::ChooseEncoding(options, file.path(), file.is_terminal()));
  const bool arrow_as_file = file.is_staged() && !output::HasEnding(file.path(), ".arrows");
  auto writer = std::make_unique<output::FileWriter>(file, schema);
  ARROW_RETURN_NOT_OK(
      Guarded([&] { return writer->Start(encoding, options.guard_formulas, arrow_as_file); }));
  return writer;
}

}  // namespace calve

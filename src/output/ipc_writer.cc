#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>

#include "output/writers.h"

namespace calve::output {
namespace {

class IpcWriter final : public BatchWriter {
 public:
  explicit IpcWriter(std::shared_ptr<arrow::ipc::RecordBatchWriter> writer)
      : writer_(std::move(writer)) {}

  Status Write(const arrow::RecordBatch& batch) override {
    return writer_->WriteRecordBatch(batch);
  }
  Status Finish() override { return writer_->Close(); }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

MadeWriter MakeIpcWriter(const Target& target, bool as_file, arrow::Compression::type codec) {
  arrow::ipc::IpcWriteOptions options;
  // Arrow's global pool would run beside the threads that the caller allowed.
  options.use_threads = false;
  options.emit_dictionary_deltas = true;
  ARROW_ASSIGN_OR_RAISE(options.codec, arrow::util::Codec::Create(codec));
  ARROW_ASSIGN_OR_RAISE(
      auto writer, as_file ? arrow::ipc::MakeFileWriter(target.stream, target.schema, options)
                           : arrow::ipc::MakeStreamWriter(target.stream, target.schema, options));
  return std::make_unique<IpcWriter>(std::move(writer));
}

}  // namespace calve::output

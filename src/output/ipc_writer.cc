#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>

#include <algorithm>

#include "output/writers.h"

namespace calve::output {
namespace {

int NestingOf(const arrow::DataType& type) {
  int deepest = 0;
  for (const auto& field : type.fields())
    deepest = std::max(deepest, 1 + NestingOf(*field->type()));
  return deepest;
}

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
  // Arrow's readers have the same limit.
  for (const auto& field : target.schema->fields()) {
    if (NestingOf(*field->type()) < options.max_recursion_depth) continue;
    return Status::Invalid("column ", field->name(), " is nested more than ",
                           options.max_recursion_depth - 1,
                           " deep, which the arrow format cannot hold; use parquet or jsonl");
  }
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

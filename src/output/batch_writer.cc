#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <limits>
#include <optional>

#include "calve/output.h"
#include "output/partitioner.h"
#include "output/run_writer.h"
#include "output/workers.h"
#include "runtime/recycling_pool.h"

// batch -> Partitioner -> Gatherer -> run -> Encoder -> piece -> Sequencer -> Sink
namespace calve {
namespace output {
namespace {

constexpr int64_t kAnySize = std::numeric_limits<int64_t>::max();
// Iceberg's own target.
constexpr int64_t kDefaultFileSize = int64_t{512} << 20U;

class NullWriter final : public BatchWriter {
 public:
  Status Write(const arrow::RecordBatch& /*batch*/) override { return Status::OK(); }
  Status Finish() override { return Status::OK(); }

  Status WriteAll(Reader& reader) override {
    for (const auto& batch : reader) ARROW_RETURN_NOT_OK(batch);
    return Status::OK();
  }
};

class EncodingWriter final : public BatchWriter {
 public:
  EncodingWriter(std::shared_ptr<arrow::Schema> schema, Partitioner partitioner,
                 const Budget& budget)
      : schema_(std::move(schema)),
        partitioner_(std::move(partitioner)),
        budget_(budget),
        gatherer_(budget) {}

  Status Start(OutputFile& file, const Encoding& encoding) {
    ARROW_ASSIGN_OR_RAISE(
        encoder_, MakeEncoder({encoding, schema_, file.terminal_width(), budget_.text_bytes}));
    Use(MakeFileSink(file, *encoder_));
    return Status::OK();
  }

  Status Start(OutputFolder& folder, const Encoding& encoding, int64_t max_file_bytes) {
    ARROW_ASSIGN_OR_RAISE(
        encoder_, MakeEncoder({encoding, partitioner_.file_schema(), 0, budget_.text_bytes}));
    ARROW_ASSIGN_OR_RAISE(const auto overhead, EmptyFile(*encoder_));
    room_ = max_file_bytes - overhead->size();
    // With no rows there is no folder to name the partition columns, so the file has them.
    ARROW_ASSIGN_OR_RAISE(const auto whole, MakeEncoder({encoding, schema_}));
    ARROW_ASSIGN_OR_RAISE(auto empty_file, EmptyFile(*whole));
    Use(MakeFolderSink(folder, *encoder_,
                       {EndingOf(encoding), room_, budget_.endings_bytes, std::move(empty_file)}));
    return Status::OK();
  }

  Status Write(const arrow::RecordBatch& batch) override {
    return Guarded([&] {
      ARROW_ASSIGN_OR_RAISE(SortedBatch sorted, Sort(batch.Slice(0)));
      gatherer_.Add(std::move(sorted));
      return WriteRuns();
    });
  }

  Status WriteAll(Reader& reader) override {
    const runtime::RecyclingAllowance recycling(budget_.window_bytes);
    return RunWorkers(budget_.workers, reader, gatherer_,
                      {.sort = [this](const auto& batch) { return Sort(batch); },
                       .write = [this](Run run) { return WriteOne(std::move(run)); }});
  }

  Status Finish() override {
    return Guarded([&] {
      gatherer_.Flush();
      ARROW_RETURN_NOT_OK(WriteRuns());
      return sink_->Finish();
    });
  }

 private:
  void Use(std::unique_ptr<Sink> sink) {
    sink_ = std::move(sink);
    sequencer_.emplace(*sink_, budget_.window_bytes);
  }

  Result<SortedBatch> Sort(const std::shared_ptr<arrow::RecordBatch>& batch) const {
    if (!batch->schema()->Equals(*schema_)) {
      return Status::Invalid("a batch's schema is not the one that the output was made for");
    }
    return partitioner_.Sort(batch);
  }

  Status WriteOne(Run run) { return WriteRun(std::move(run), *encoder_, room_, *sequencer_); }

  Status WriteRuns() {
    while (gatherer_.has_run()) ARROW_RETURN_NOT_OK(WriteOne(gatherer_.Take()));
    return Status::OK();
  }

  const std::shared_ptr<arrow::Schema> schema_;
  const Partitioner partitioner_;
  const Budget budget_;
  Gatherer gatherer_;
  std::unique_ptr<const Encoder> encoder_;
  // For the pieces of one file.
  int64_t room_ = kAnySize;
  std::unique_ptr<Sink> sink_;
  std::optional<Sequencer> sequencer_;
};

}  // namespace
}  // namespace output

Result<std::unique_ptr<BatchWriter>> BatchWriter::Make(OutputFile& file,
                                                       const std::shared_ptr<arrow::Schema>& schema,
                                                       const OutputOptions& options) {
  return Guarded([&]() -> Result<std::unique_ptr<BatchWriter>> {
    ARROW_ASSIGN_OR_RAISE(output::Encoding encoding,
                          output::ChooseEncoding(options, file.path(), file.is_terminal()));
    if (encoding.format == OutputFormat::kNull) return std::make_unique<output::NullWriter>();
    encoding.arrow_as_file = encoding.arrow_as_file && file.is_staged();
    ARROW_ASSIGN_OR_RAISE(auto partitioner, output::Partitioner::Make(schema, {}));
    auto writer = std::make_unique<output::EncodingWriter>(
        schema, std::move(partitioner), output::Budget::For(encoding, options, output::kAnySize));
    ARROW_RETURN_NOT_OK(writer->Start(file, encoding));
    return writer;
  });
}

Result<std::unique_ptr<BatchWriter>> BatchWriter::Make(OutputFolder& folder,
                                                       const std::shared_ptr<arrow::Schema>& schema,
                                                       const OutputOptions& options) {
  return Guarded([&]() -> Result<std::unique_ptr<BatchWriter>> {
    ARROW_ASSIGN_OR_RAISE(const output::Encoding encoding,
                          output::ChooseEncoding(options, folder.path(), /*is_terminal=*/false));
    const int64_t file_size = options.max_file_size.value_or(output::kDefaultFileSize);
    ARROW_ASSIGN_OR_RAISE(auto partitioner,
                          output::Partitioner::Make(schema, options.partition_by));
    auto writer = std::make_unique<output::EncodingWriter>(
        schema, std::move(partitioner), output::Budget::For(encoding, options, file_size));
    ARROW_RETURN_NOT_OK(writer->Start(folder, encoding, file_size));
    return writer;
  });
}

}  // namespace calve

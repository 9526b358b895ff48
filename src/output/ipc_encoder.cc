#include <arrow/array/array_base.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <map>

#include "output/encoder.h"
#include "runtime/recycling_pool.h"

namespace calve::output {
namespace {

namespace ipc = arrow::ipc;

// A message's entry in a file's footer.
constexpr int64_t kBlockBytes = 24;
// More than a dictionary's message adds to its buffers.
constexpr int64_t kDictionaryOverhead = 4096;

int NestingOf(const arrow::DataType& type) {
  int deepest = 0;
  for (const auto& field : type.fields())
    deepest = std::max(deepest, 1 + NestingOf(*field->type()));
  return deepest;
}

// Made for each use, since a codec is for one thread at a time.
Result<ipc::IpcWriteOptions> IpcOptions(const Encoding& encoding) {
  ipc::IpcWriteOptions options;
  // Arrow's global pool would run beside the threads that the caller allowed.
  options.use_threads = false;
  options.memory_pool = runtime::RecyclingPool();
  ARROW_ASSIGN_OR_RAISE(options.codec, arrow::util::Codec::Create(encoding.codec));
  return options;
}

struct IpcPiece final : Piece {
  ipc::IpcPayload batch;
  // Not yet encoded: whether they are needed depends on what the file has had.
  ipc::DictionaryVector dictionaries;
};

class IpcAssembler final : public Assembler {
 public:
  IpcAssembler(StreamPtr stream, std::unique_ptr<ipc::internal::IpcPayloadWriter> writer,
               const Encoding& encoding)
      : stream_(std::move(stream)), writer_(std::move(writer)), encoding_(encoding) {}

  Status Append(const Piece& piece) override {
    const auto& message = static_cast<const IpcPiece&>(piece);
    for (const auto& [id, dictionary] : message.dictionaries) {
      ARROW_RETURN_NOT_OK(AppendDictionary(id, dictionary));
    }
    ++batches_;
    return writer_->WritePayload(message.batch);
  }

  Status Finish() override { return writer_->Close(); }

  int64_t held_bytes() const override { return batches_ * kBlockBytes + dictionary_bytes_; }

 private:
  Status AppendDictionary(int64_t id, const std::shared_ptr<arrow::Array>& dictionary) {
    const std::shared_ptr<arrow::Array> last = std::exchange(dictionaries_[id], dictionary);
    dictionary_bytes_ += arrow::util::TotalBufferSize(*dictionary) -
                         (last ? arrow::util::TotalBufferSize(*last) : 0);
    const bool extends = last && last->length() <= dictionary->length() &&
                         dictionary->RangeEquals(*last, 0, last->length(), 0,
                                                 arrow::EqualOptions().nans_equal(true));
    if (extends && last->length() == dictionary->length()) return Status::OK();
    // Arrow's readers take no addition to a dictionary that holds another.
    const bool is_delta =
        extends &&
        ipc::DictionaryFieldMapper(arrow::Schema({arrow::field("", last->type())})).num_fields() ==
            0;
    if (last && !is_delta && encoding_.arrow_as_file) {
      return Status::Invalid(
          "a column's dictionary changes, which an Arrow file cannot hold; use a stream, .arrows");
    }
    ARROW_ASSIGN_OR_RAISE(const auto options, IpcOptions(encoding_));
    ipc::IpcPayload payload;
    ARROW_RETURN_NOT_OK(ipc::GetDictionaryPayload(
        id, is_delta, is_delta ? dictionary->Slice(last->length()) : dictionary, options,
        &payload));
    return writer_->WritePayload(payload);
  }

  // The writer only points at it.
  StreamPtr stream_;
  std::unique_ptr<ipc::internal::IpcPayloadWriter> writer_;
  Encoding encoding_;
  std::map<int64_t, std::shared_ptr<arrow::Array>> dictionaries_;
  int64_t dictionary_bytes_ = 0;
  int64_t batches_ = 0;
};

class IpcEncoder final : public Encoder {
 public:
  explicit IpcEncoder(Target target) : target_(std::move(target)), mapper_(*target_.schema) {}

  Result<PiecePtr> Encode(Rows rows) const override {
    const auto batch = rows.front().Slice();
    ARROW_ASSIGN_OR_RAISE(const auto options, IpcOptions(target_.encoding));
    auto piece = std::make_unique<IpcPiece>();
    ARROW_RETURN_NOT_OK(ipc::GetRecordBatchPayload(*batch, options, &piece->batch));
    ARROW_ASSIGN_OR_RAISE(piece->dictionaries, ipc::CollectDictionaries(*batch, mapper_));
    piece->rows = batch->num_rows();
    piece->memory_bytes = std::max(piece->batch.raw_body_length, piece->batch.body_length);
    piece->file_bytes = ipc::GetPayloadSize(piece->batch, options) + kBlockBytes;
    for (const auto& [id, dictionary] : piece->dictionaries) {
      piece->file_bytes += arrow::util::TotalBufferSize(*dictionary) + kDictionaryOverhead;
    }
    return piece;
  }

  MadeAssembler Begin(const StreamPtr& stream) const override {
    const ipc::IpcWriteOptions options;
    ARROW_ASSIGN_OR_RAISE(auto writer,
                          target_.encoding.arrow_as_file
                              ? ipc::internal::MakePayloadFileWriter(stream.get(), target_.schema)
                              : ipc::internal::MakePayloadStreamWriter(stream.get()));
    ipc::IpcPayload schema;
    ARROW_RETURN_NOT_OK(ipc::GetSchemaPayload(*target_.schema, options, mapper_, &schema));
    ARROW_RETURN_NOT_OK(writer->Start());
    ARROW_RETURN_NOT_OK(writer->WritePayload(schema));
    return std::make_unique<IpcAssembler>(stream, std::move(writer), target_.encoding);
  }

 private:
  Target target_;
  ipc::DictionaryFieldMapper mapper_;
};

}  // namespace

MadeEncoder MakeIpcEncoder(const Target& target) {
  // Arrow's readers have the same limit.
  const int most = ipc::IpcWriteOptions().max_recursion_depth - 1;
  for (const auto& field : target.schema->fields()) {
    if (NestingOf(*field->type()) <= most) continue;
    return Status::Invalid("column ", field->name(), " is nested more than ", most,
                           " deep, which the arrow format cannot hold; use parquet or jsonl");
  }
  return std::make_unique<IpcEncoder>(target);
}

}  // namespace calve::output

#include "flight/shard_stream.h"

#include <arrow/buffer.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

namespace calve::flight {
namespace {

// Under the 4 MiB that gRPC lets a client receive unless it is told otherwise. Messages are as near
// to it as they can be, since each one is handed from thread to thread at both ends.
constexpr int64_t kMostMessageBytes = int64_t{3} << 20U;

int64_t VarintSize(int64_t value) {
  int64_t size = 1;
  while ((value >>= 7) > 0) ++size;
  return size;
}

// Clients use a body where it lies in the Protobuf message, after the header and its own tag and
// length. Zeros after the header put it where they need not copy it to align it.
void AlignBody(arrow::ipc::IpcPayload& message) {
  constexpr int64_t kAlignment = 16;
  constexpr int64_t kTagBytes = 3;
  const auto body_offset = [&](int64_t header) {
    return kTagBytes + VarintSize(header) + header + VarintSize(message.body_length);
  };
  std::string header = message.metadata->ToString();
  while (body_offset(std::ssize(header)) % kAlignment != 0) header.push_back('\0');
  message.metadata = arrow::Buffer::FromString(std::move(header));
}

class ShardStream final : public rpc::FlightDataStream {
 public:
  ShardStream(std::shared_ptr<Reader> reader, int64_t rows_to_skip,
              std::unique_ptr<Admission::Seat> seat)
      : reader_(std::move(reader)), rows_to_skip_(rows_to_skip), seat_(std::move(seat)) {}

  std::shared_ptr<arrow::Schema> schema() override { return reader_->schema(); }

  Result<rpc::FlightPayload> GetSchemaPayload() override {
    rpc::FlightPayload payload;
    const arrow::ipc::DictionaryFieldMapper mapper(*schema());
    ARROW_RETURN_NOT_OK(
        arrow::ipc::GetSchemaPayload(*schema(), options_, mapper, &payload.ipc_message));
    return payload;
  }

  // A payload with no message is the end.
  Result<rpc::FlightPayload> Next() override {
    rpc::FlightPayload payload;
    if (!std::exchange(has_started_, true)) {
      ARROW_RETURN_NOT_OK(seat_->AwaitTurn(reader_));
    } else if (batch_ == nullptr) {
      seat_->NoteReading();
    }
    if (batch_ == nullptr) ARROW_RETURN_NOT_OK(ForClient(TakeBatch()));
    if (batch_ != nullptr) ARROW_RETURN_NOT_OK(ForClient(CutMessage(payload.ipc_message)));
    seat_->NoteSending();
    return payload;
  }

 private:
  // Leaves none at the end.
  Status TakeBatch() {
    do {
      ARROW_RETURN_NOT_OK(reader_->ReadNext(&batch_));
      if (batch_ == nullptr && rows_to_skip_ > 0) {
        return Status::Invalid("the shard ends ", rows_to_skip_, " rows before where it resumes");
      }
      if (batch_ == nullptr) return Status::OK();
      seat_->NoteReading();
      next_row_ = std::min(rows_to_skip_, batch_->num_rows());
      rows_to_skip_ -= next_row_;
    } while (next_row_ == batch_->num_rows());
    const int64_t messages = arrow::util::TotalBufferSize(*batch_) / kMostMessageBytes + 1;
    rows_per_message_ = (batch_->num_rows() - 1) / messages + 1;
    return Status::OK();
  }

  // Rows differ in size, so the estimate is checked. One row is sent however large it is.
  Status CutMessage(arrow::ipc::IpcPayload& message) {
    int64_t rows = std::min(rows_per_message_, batch_->num_rows() - next_row_);
    while (true) {
      message = {};
      ARROW_RETURN_NOT_OK(
          arrow::ipc::GetRecordBatchPayload(*batch_->Slice(next_row_, rows), options_, &message));
      if (rows == 1 || message.metadata->size() + message.body_length <= kMostMessageBytes) break;
      rows /= 2;
    }
    next_row_ += rows;
    if (next_row_ == batch_->num_rows()) batch_.reset();
    AlignBody(message);
    return Status::OK();
  }

  const arrow::ipc::IpcWriteOptions options_ = arrow::ipc::IpcWriteOptions::Defaults();
  const std::shared_ptr<Reader> reader_;
  int64_t rows_to_skip_;
  const std::unique_ptr<Admission::Seat> seat_;
  bool has_started_ = false;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t next_row_ = 0;
  int64_t rows_per_message_ = 0;
};

}  // namespace

std::unique_ptr<rpc::FlightDataStream> StreamRows(std::shared_ptr<Reader> reader,
                                                  int64_t rows_to_skip,
                                                  std::unique_ptr<Admission::Seat> seat) {
  return std::make_unique<ShardStream>(std::move(reader), rows_to_skip, std::move(seat));
}

}  // namespace calve::flight

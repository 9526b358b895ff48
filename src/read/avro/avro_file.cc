#include <arrow/buffer.h>

#include <algorithm>

#include "read/avro/block_walker.h"
#include "read/avro/decoder.h"
#include "read/file_readers.h"

namespace calve::read {
namespace {

using MaybeWait = std::optional<stream::Wait>;

constexpr int64_t kFirstHeaderRead = 64 << 10;
constexpr int64_t kMaxHeaderSize = 64 << 20;

// A cut between two blocks leaves a valid Avro file. So one that is shorter than recorded is whole
// only if its manifest's count vouches for it.
Status CheckNotCut(int64_t rows, const task::ScanTask& task) {
  const int64_t recorded = task.file->record_count;
  if (rows == recorded || (rows > recorded && !task.context->trust_record_counts)) {
    return Status::OK();
  }
  return Status::Invalid("the file is truncated: it is shorter than recorded, and has ", rows,
                         " rows where its manifest records ", recorded);
}

class BlockRun final : public RowGroupReader {
 public:
  /// `short_task` is null unless the file is shorter than recorded, and must outlive this.
  BlockRun(const avro::Header& header, const avro::Node& record, const FileProjection& projection,
           const BlockRange& range, const task::ScanTask* short_task)
      : header_(header),
        record_(record),
        projection_(projection),
        walker_(header, range),
        short_task_(short_task) {}

  std::optional<RowSpan> rows() const override { return std::nullopt; }

  Result<MaybeWait> Load(stream::FileBytes& bytes, const LoadRequest& /*request*/) override {
    if (blocks_.rows.count > 0) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(MaybeWait wait, walker_.Next(bytes, blocks_));
    if (const std::optional<int64_t> rows = walker_.file_rows(); rows && short_task_) {
      ARROW_RETURN_NOT_OK(CheckNotCut(*rows, *short_task_));
    }
    return wait;
  }

  Result<RowSpan> NextWindow(const BatchLimits& limits) override {
    RowSpan window{blocks_.rows.first, 0};
    if (blocks_.rows.count == 0) return window;
    if (!decoder_) {
      ARROW_ASSIGN_OR_RAISE(decoder_, AvroRowDecoder::Make(record_, projection_.columns));
    }
    if (!records_) records_.emplace(header_, std::string_view(*blocks_.bytes));
    const int64_t most = std::min(limits.rows, blocks_.rows.count);
    do {
      ARROW_RETURN_NOT_OK(records_->Next());
      decoder_->Decode(records_->cursor());
    } while (++window.count < most && decoder_->bytes() < limits.bytes);
    ARROW_RETURN_NOT_OK(records_->Check());
    blocks_.rows = {window.end(), blocks_.rows.count - window.count};
    if (blocks_.rows.count == 0) {
      // This fails where the last block has bytes left over.
      ARROW_RETURN_NOT_OK(records_->Next());
      records_.reset();
      blocks_.bytes.reset();
    }
    ARROW_ASSIGN_OR_RAISE(columns_, decoder_->Finish(window.count));
    return window;
  }

  Result<ArrayPtr> Read(size_t column, const Selection& selection) override {
    return Select(std::exchange(columns_[column], nullptr), selection);
  }

 private:
  const avro::Header& header_;
  const avro::Node& record_;
  const FileProjection& projection_;
  BlockWalker walker_;
  const task::ScanTask* const short_task_;
  /// Its rows are those that no window has had yet.
  Blocks blocks_;
  std::optional<avro::RecordReader> records_;
  std::unique_ptr<AvroRowDecoder> decoder_;
  std::vector<ArrayPtr> columns_;
};

class AvroReader final : public FileReader {
 public:
  Status UseKey(const encryption::FileKey& key, stream::FileBytes& bytes,
                const stream::Execution& execution) override {
    bytes.DecryptWith(key, execution.memory);
    return Status::OK();
  }

  Result<MaybeWait> Open(stream::FileBytes& bytes) override {
    if (wanted_ == 0) {
      wanted_ = bytes.size() > 0 && bytes.size() <= kAvroRunSize ? bytes.size() : kFirstHeaderRead;
      return bytes.Want({{0, wanted_}});
    }
    size_ = bytes.size();
    stored_size_ = bytes.stored_size();
    while (true) {
      const io::ByteRange range{0, std::min(wanted_, size_)};
      ARROW_ASSIGN_OR_RAISE(MaybeWait wait, bytes.Want({range}));
      if (wait) return wait;
      ARROW_ASSIGN_OR_RAISE(const auto buffer, bytes.Get(range));
      const std::string_view start(*buffer);
      ARROW_ASSIGN_OR_RAISE(const auto header, avro::TryReadHeader(start));
      if (header || wanted_ >= size_) {
        ARROW_RETURN_NOT_OK(KeepHeader(start.substr(0, header ? header->size : 0)));
        return std::nullopt;
      }
      if (wanted_ >= kMaxHeaderSize) {
        return Status::Invalid("the Avro header is damaged, or longer than the limit of ",
                               kMaxHeaderSize, " bytes");
      }
      wanted_ = std::clamp(8 * wanted_, kFirstHeaderRead, kMaxHeaderSize);
    }
  }

  const FileColumn& schema() const override { return schema_; }
  std::optional<int64_t> row_count() const override { return std::nullopt; }

  Result<std::vector<std::unique_ptr<RowGroupReader>>> RowGroups(
      const task::ScanTask& task, const FileProjection& projection) override {
    const bool is_short = stored_size_ < task.file->file_size;
    const bool in_one_run = is_short || projection.needs_positions;
    const int64_t end = task.reaches_end() ? INT64_MAX : task.start + task.length;

    std::vector<std::unique_ptr<RowGroupReader>> runs;
    for (int64_t begin = task.start; begin < end;) {
      const bool is_last = in_one_run || std::min(end, size_) - begin <= kAvroRunSize;
      const BlockRange range{begin, is_last ? end : begin + kAvroRunSize, in_one_run};
      runs.push_back(std::make_unique<BlockRun>(header_, *record_, projection, range,
                                                is_short ? &task : nullptr));
      begin = range.end;
    }
    return runs;
  }

 private:
  // A copy, so that the file's first bytes need not be held.
  Status KeepHeader(std::string_view bytes) {
    header_bytes_ = bytes;
    ARROW_ASSIGN_OR_RAISE(header_, avro::ReadHeader(header_bytes_));
    ARROW_ASSIGN_OR_RAISE(record_, avro::ParseSchema(header_.schema));
    if (record_->kind != avro::Kind::kRecord) {
      return Status::Invalid("the Avro file holds values of type ", record_->ToString(),
                             ", not records");
    }
    schema_ = ToFileColumn(*record_);
    return Status::OK();
  }

  int64_t wanted_ = 0;
  int64_t size_ = 0;
  int64_t stored_size_ = 0;
  std::string header_bytes_;
  avro::Header header_;
  avro::NodePtr record_;
  FileColumn schema_;
};

}  // namespace

std::unique_ptr<FileReader> MakeAvroReader() { return std::make_unique<AvroReader>(); }

}  // namespace calve::read

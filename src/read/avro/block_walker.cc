#include "read/avro/block_walker.h"

#include <arrow/buffer.h>

#include <algorithm>

namespace calve::read {
namespace {

using avro::kSyncSize;

// The last block of a range runs past its end. Java's blocks hold 64,000 bytes and one more record.
constexpr int64_t kOverrun = 128 << 10;

}  // namespace

BlockWalker::BlockWalker(const avro::Header& header, const BlockRange& range)
    : header_(header),
      range_(range),
      in_step_(range.from_first_block || range.begin <= header.size - kSyncSize) {
  offset_ = in_step_ ? header.size : range.begin;
}

Result<std::optional<stream::Wait>> BlockWalker::Next(stream::FileBytes& bytes, Blocks& blocks) {
  while (blocks.rows.count == 0 && !ended_) {
    if (offset_ >= bytes.size()) {
      if (range_.from_first_block) file_rows_ = position_;
      ended_ = true;
      break;
    }
    const int64_t useful = std::clamp<int64_t>(range_.end - offset_, 0, kAvroRunSize) + kOverrun;
    const io::ByteRange range{offset_, std::min(std::max(useful, needed_), bytes.size() - offset_)};
    ARROW_ASSIGN_OR_RAISE(std::optional<stream::Wait> wait, bytes.Want({range}));
    if (wait) return wait;
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> chunk, bytes.Get(range));
    bytes.DropParts();
    if (!in_step_) {
      chunk = arrow::SliceBuffer(
          chunk, Synchronise(std::string_view(*chunk), range.end() == bytes.size()));
    }
    if (in_step_) ARROW_RETURN_NOT_OK(Walk(chunk, bytes.size(), blocks));
  }
  return std::nullopt;
}

int64_t BlockWalker::Synchronise(std::string_view chunk, bool ends_file) {
  const size_t marker = chunk.find(header_.sync);
  in_step_ = marker != std::string_view::npos;
  // The chunk may end inside a marker.
  const int64_t passed = in_step_ ? static_cast<int64_t>(marker) + kSyncSize
                                  : std::max<int64_t>(std::ssize(chunk) - kSyncSize + 1, 0);
  offset_ += passed;
  ended_ = !in_step_ && (ends_file || offset_ >= range_.end);
  return passed;
}

Status BlockWalker::Walk(const std::shared_ptr<arrow::Buffer>& chunk, int64_t file_size,
                         Blocks& blocks) {
  const int64_t chunk_start = offset_;
  int64_t first_owned = offset_;
  blocks.rows = {position_, 0};
  needed_ = 0;
  while (offset_ < file_size) {
    ended_ = offset_ - kSyncSize >= range_.end;
    if (ended_) break;
    const std::string_view rest = std::string_view(*chunk).substr(offset_ - chunk_start);
    const int64_t left_in_file = file_size - offset_;
    if (std::ssize(rest) < std::min(avro::BlockHead::kMaxSize, left_in_file)) break;
    avro::Cursor cursor(rest);
    const avro::BlockHead head = avro::ReadBlockHead(cursor);
    const int64_t framing = cursor.position() - rest.data() + kSyncSize;
    if (cursor.failed() || head.size > left_in_file - framing ||
        head.size > static_cast<int64_t>(avro::kMaxBlockSize) ||
        head.records > INT64_MAX - position_) {
      return avro::DamagedBlock();
    }
    const int64_t length = framing + head.size;
    if (length > std::ssize(rest)) {
      needed_ = length;
      break;
    }
    if (rest.substr(length - kSyncSize, kSyncSize) != header_.sync) return avro::DamagedBlock();
    const bool is_owned = offset_ - kSyncSize >= range_.begin;
    offset_ += length;
    position_ += head.records;
    if (!is_owned) {
      first_owned = offset_;
      blocks.rows.first = position_;
    }
  }
  blocks.rows.count = position_ - blocks.rows.first;
  blocks.bytes = arrow::SliceBuffer(chunk, first_owned - chunk_start, offset_ - first_owned);
  return Status::OK();
}

}  // namespace calve::read

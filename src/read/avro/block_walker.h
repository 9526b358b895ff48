#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "avro/container.h"
#include "read/columns/selection.h"
#include "stream/file_bytes.h"

namespace calve::read {

/// About how much of an Avro file is fetched at once.
inline constexpr int64_t kAvroRunSize = 4 << 20;

/// The blocks whose preceding sync marker starts at or after `begin`, and before `end`.
struct BlockRange {
  int64_t begin = 0;
  int64_t end = INT64_MAX;
  /// Avro has no index, so a row's position is known only by walking every block before it. Off,
  /// the walk starts at `begin`, and rows are numbered from there.
  bool from_first_block = true;
};

/// Consecutive whole blocks, and their rows.
struct Blocks {
  std::shared_ptr<arrow::Buffer> bytes;
  RowSpan rows;
};

/// Fetches the blocks of one range, a few MiB at a time. `header` must outlive it. Not thread-safe.
class BlockWalker {
 public:
  BlockWalker(const avro::Header& header, const BlockRange& range);

  /// Asks for bytes until `blocks` holds the next rows, or the range has ended. `blocks` comes in
  /// with none.
  Result<std::optional<stream::Wait>> Next(stream::FileBytes& bytes, Blocks& blocks);

  /// The number of rows in the file, once a walk from its first block has passed its last.
  std::optional<int64_t> file_rows() const { return file_rows_; }

 private:
  /// Passes over what comes before the first sync marker, and gives its length.
  int64_t Synchronise(std::string_view chunk, bool ends_file);
  Status Walk(const std::shared_ptr<arrow::Buffer>& chunk, int64_t file_size, Blocks& blocks);

  const avro::Header& header_;
  const BlockRange range_;
  /// Where a block starts, once `in_step_`.
  int64_t offset_;
  bool in_step_;
  bool ended_ = false;
  /// The length of a block that the last chunk could not hold.
  int64_t needed_ = 0;
  int64_t position_ = 0;
  std::optional<int64_t> file_rows_;
};

}  // namespace calve::read

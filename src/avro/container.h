#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "avro/codec.h"
#include "avro/cursor.h"
#include "base/status.h"

namespace calve::avro {

inline constexpr int64_t kSyncSize = 16;

/// The start of a container file. It points into the file's bytes.
struct Header {
  std::string_view schema;
  Codec codec = Codec::kNull;
  std::string_view sync;
  std::vector<std::pair<std::string_view, std::string_view>> metadata;
  /// Where the first block starts.
  int64_t size = 0;

  std::optional<std::string_view> Find(std::string_view key) const;
};

/// Nothing where the header runs past `start`, the first bytes of a file.
Result<std::optional<Header>> TryReadHeader(std::string_view start);
/// `file` is the whole file.
Result<Header> ReadHeader(std::string_view file);

/// The counts that a block starts with.
struct BlockHead {
  /// No head is longer.
  static constexpr int64_t kMaxSize = 20;

  int64_t records = 0;
  /// Of the data between the head and the sync marker.
  int64_t size = 0;
};

/// Fails the cursor where the counts are negative or cut short.
BlockHead ReadBlockHead(Cursor& cursor);

/// What every reader of blocks reports where their framing does not hold.
Status DamagedBlock();

/// Walks the records of consecutive whole blocks. The bytes must outlive it. Not thread-safe.
class RecordReader {
 public:
  RecordReader(const Header& header, std::string_view blocks);

  /// Moves to the next record, which the caller must then consume from `cursor`. False at the end.
  Result<bool> Next() {
    if (records_left_ == 0 || cursor_.failed()) return NextBlock();
    --records_left_;
    return true;
  }

  /// What it gives stays valid until `Next`.
  Cursor& cursor() { return cursor_; }
  /// Fails where a read from the cursor has.
  Status Check() const;

 private:
  Result<bool> NextBlock();

  std::string_view sync_;
  std::unique_ptr<Decompressor> decompressor_;
  Cursor blocks_;
  Cursor cursor_;
  int64_t records_left_ = 0;
};

}  // namespace calve::avro

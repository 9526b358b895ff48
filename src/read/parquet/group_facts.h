#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "io/store.h"
#include "read/parquet/thrift_reader.h"

namespace calve::read::parquet_format {

/// What a footer says of one leaf in one row group. Its ranges are not checked against the file.
struct ChunkFacts {
  /// The pages, the dictionary included.
  io::ByteRange bytes;
  /// Zero where the footer does not tell.
  int64_t dictionary_size = 0;
  /// Whether the footer says that no page has values of its own.
  bool is_all_in_dictionary = false;
  int64_t value_count = 0;
  /// Of the pages once decompressed, or of the values where those are known to be larger.
  int64_t unpacked_size = 0;
  /// Each of these is zero where absent. Older writers give a bloom filter no length.
  io::ByteRange bloom_filter{0, 0};
  io::ByteRange column_index{0, 0};
  io::ByteRange offset_index{0, 0};
  /// Still encoded, in the footer's bytes.
  Bytes statistics;
  /// Nothing for one that Parquet did not have when this was written.
  std::optional<arrow::Compression::type> codec;
  bool is_in_another_file = false;
  /// Under a key of its own, none of the above is known.
  enum class Key : uint8_t { kNone, kFooters, kOwn } key = Key::kNone;
};

struct GroupFacts {
  /// Its place in the file, where empty ones count.
  int32_t ordinal = 0;
  int64_t row_count = 0;
  /// Zero where the writer left it out.
  int64_t compressed_size = 0;
  /// One for each leaf.
  std::vector<ChunkFacts> chunks;
};

/// Reads one of a footer's row groups. Nothing where a part that Parquet requires is missing.
std::optional<GroupFacts> ReadGroupFacts(ThriftReader& reader);

}  // namespace calve::read::parquet_format

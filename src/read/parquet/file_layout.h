#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "io/store.h"
#include "read/parquet/column_layout.h"
#include "read/parquet/decryption.h"
#include "read/parquet/footer.h"
#include "runtime/memory.h"
#include "runtime/recorder.h"
#include "stream/execution.h"
#include "stream/file_bytes.h"

namespace calve::read::parquet_format {

/// A leaf that the filter tests, and whose statistics say something of the table's values.
struct TestedLeaf {
  int index = 0;
  format::TypePtr type;
  Conversion conversion;
};

/// What the row groups of one file share. Immutable and thread-safe once they exist.
struct FileLayout {
  std::shared_ptr<io::BytesAtHand> FindAtHand(const stream::FileBytes& bytes,
                                              std::span<const io::ByteRange> ranges) const {
    return store->FindAtHand({bytes.uri(), bytes.size(), ranges, recorder,
                              cache_scope.KeyOnDisk(bytes.edition(), io::Worth::kData)});
  }
  /// Nothing for a chunk that is not encrypted.
  std::optional<ChunkCipher> CipherOf(const GroupFacts& group, int leaf) const {
    const ChunkFacts& chunk = group.chunks[leaf];
    if (!cipher || chunk.key == ChunkFacts::Key::kNone) return std::nullopt;
    return ChunkCipher{&*cipher, group.ordinal, leaf,
                       chunk.dictionary_size > 0 ? ChunkCipher::kDictionary : 0};
  }

  Footer footer;
  std::optional<FileCipher> cipher;
  /// One for each column of the projection.
  std::vector<ColumnLayout> columns;
  /// By field id.
  std::unordered_map<int32_t, TestedLeaf> tested;
  std::shared_ptr<io::Store> store;
  stream::CacheScope cache_scope;
  std::shared_ptr<runtime::Recorder> recorder;
  /// The runtime's.
  int threads = 1;
  std::shared_ptr<runtime::MemoryAccount> memory;
};

}  // namespace calve::read::parquet_format
